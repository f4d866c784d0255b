"""Levers. A kind is one module here and one file in `conf/lever/`, whose `_target_` names its class."""
