"""From a spec file and overrides to a typed `Spec`."""

from pipelines.spec.composition import agent_block
from pipelines.spec.loading import EXAMPLE, SPEC_FILE, Loaded, load_jobs, load_spec, results_folder
from pipelines.spec.overrides import quoted

__all__ = ["EXAMPLE", "SPEC_FILE", "Loaded", "agent_block", "load_jobs", "load_spec", "quoted", "results_folder"]
