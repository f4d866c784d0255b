"""The places on a user's machine that the sandbox treats specially.

In the tables, `~` is HOME, and `$NAME` is the folder that the variable names, or else its usual one.
"""

import os
import pwd
import sys
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

from pipelines.sandboxes.lookups import is_folder

SERVICE_SOCKETS = Path("/run")  # Docker's, D-Bus's and the like would act outside the sandbox
NAME_SERVERS = Path("/etc/resolv.conf")  # often a link into /run
HOMES = ("/home", "/root", "/Users", "/var/root")
SYSTEM = ("/", "/bin", "/sbin", "/usr", "/usr/bin", "/usr/sbin", "/usr/local", "/etc", "/var", "/opt", "/dev", "/proc")
FIRST_PERSON = 1000  # lower user ids are services, whose homes are parts of the system
PER_COMMAND = ("PATH", "PYTHONPATH", "PWD", "TMPDIR")  # no table uses these, and they would defeat the cache

USUAL = {
    "XDG_CACHE_HOME": "~/Library/Caches" if sys.platform == "darwin" else "~/.cache",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
    "CARGO_HOME": "~/.cargo",
    "GOPATH": "~/go",
    "GRADLE_USER_HOME": "~/.gradle",
    "MAVEN_USER_HOME": "~/.m2",
    "HF_HOME": "~/.cache/huggingface",
    "PNPM_HOME": "$XDG_DATA_HOME/pnpm",
    "BUN_INSTALL": "~/.bun",
    "GEMINI_CLI_HOME": "~",
}


def table(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Every CLI's, since one reads another's skills, and their chat histories may hold the solution.
AGENT_FOLDERS = table("""
    ~/.agents ~/.claude ~/.claude.json $CLAUDE_CONFIG_DIR $CLAUDE_SECURESTORAGE_CONFIG_DIR
    $XDG_CACHE_HOME/claude-cli-nodejs ~/.codex $CODEX_HOME ~/.gemini $GEMINI_CLI_HOME/.gemini
    ~/.opencode ~/.config/opencode ~/.local/share/opencode $XDG_CONFIG_HOME/opencode $XDG_DATA_HOME/opencode
""")
CREDENTIALS = table("""
    ~/.ssh ~/.gnupg $GNUPGHOME ~/.kube $KUBECONFIG ~/.docker $DOCKER_CONFIG ~/.git-credentials ~/.pypirc
    ~/.config/gh $XDG_CONFIG_HOME/gh $GH_CONFIG_DIR $XDG_CONFIG_HOME/git/credentials $XDG_CACHE_HOME/git/credential
    $XDG_DATA_HOME/keyrings ~/.password-store
""")
# A CLI may need one to reach its model.
CLOUD_LOGINS = table("~/.aws ~/.azure $AZURE_CONFIG_DIR ~/.config/gcloud $CLOUDSDK_CONFIG ~/.config/anthropic")
CLOUD_KEY_FILES = table("""
    $AWS_CONFIG_FILE $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE $GOOGLE_APPLICATION_CREDENTIALS
    $AZURE_FEDERATED_TOKEN_FILE
""")
# Where one would be in view it reads as empty, since its tool gives up on a file that it cannot open.
TOKEN_FILES = table("""
    ~/.netrc $CARGO_HOME/credentials $CARGO_HOME/credentials.toml $MAVEN_USER_HOME/settings-security.xml
    $HF_HOME/token $HF_HOME/stored_tokens $XDG_CACHE_HOME/huggingface/token $XDG_CACHE_HOME/huggingface/stored_tokens
    ~/.gem/credentials $XDG_DATA_HOME/gem/credentials $XDG_DATA_HOME/uv/credentials/credentials.toml
""")

# Version managers and what they install. A shim names none of this in a way that could be followed.
TOOLCHAINS = table("""
    ~/.pyenv $PYENV_ROOT ~/.local/lib $PYTHONUSERBASE/lib $XDG_DATA_HOME/uv/python $UV_PYTHON_INSTALL_DIR
    $XDG_DATA_HOME/uv/tools $UV_TOOL_DIR ~/.local/pipx $XDG_DATA_HOME/pipx $PIPX_HOME ~/.virtualenvs $WORKON_HOME
    $XDG_DATA_HOME/virtualenvs $XDG_DATA_HOME/hatch ~/.conda/envs $MAMBA_ROOT_PREFIX/envs ~/.pixi/envs ~/Library/Python
    ~/.rustup $RUSTUP_HOME ~/.nvm $NVM_DIR ~/.volta $VOLTA_HOME $XDG_DATA_HOME/fnm $FNM_DIR ~/.nodenv
    $PNPM_HOME/global $PNPM_HOME/.tools $BUN_INSTALL/install/global ~/.asdf $ASDF_DIR $ASDF_DATA_DIR
    $XDG_DATA_HOME/mise $MISE_DATA_DIR $XDG_STATE_HOME/mise ~/.sdkman $SDKMAN_DIR ~/.jenv ~/.jdks ~/.goenv
    ~/.rbenv $RBENV_ROOT ~/.rvm ~/.gem/ruby $XDG_DATA_HOME/gem/ruby ~/.ghcup ~/.opam ~/.elan
""")
# These hold tokens beside their packages, so they are treated as HOME is, wherever they lie.
TOOL_HOMES = table("$CARGO_HOME $GRADLE_USER_HOME $MAVEN_USER_HOME")
# Safe to start empty.
CACHES = table("""
    ~/.cache $XDG_CACHE_HOME ~/.npm $npm_config_cache $NPM_CONFIG_CACHE $UV_CACHE_DIR $PIP_CACHE_DIR $YARN_CACHE_FOLDER
    $GOCACHE $CCACHE_DIR
""")
MOVED_ALWAYS = ("XDG_CACHE_HOME", "npm_config_cache", "GOCACHE", "PIP_CACHE_DIR")  # on macOS, Go and pip ignore XDG
UV_WITHOUT_CACHE = {"UV_NO_SYNC": "1"}  # with no index either, `uv run` could not rebuild the project
COREPACK = table("$COREPACK_HOME $XDG_CACHE_HOME/node/corepack ~/.cache/node/corepack")  # the last is so on macOS too
GRADLE_CACHES = ("$GRADLE_USER_HOME/caches",)
# These hold installed packages, so read-only is better than empty.
PACKAGE_STORES = table("""
    $CARGO_HOME/registry $CARGO_HOME/git $GOPATH/pkg $GOMODCACHE $MAVEN_USER_HOME/repository $MAVEN_USER_HOME/wrapper
    $GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/jdks $PNPM_HOME/store ~/.yarn/berry
    $BUN_INSTALL/install/cache ~/.nuget/packages ~/.ivy2/cache $HF_HOME/hub $COREPACK_HOME $PLAYWRIGHT_BROWSERS_PATH
    $XDG_CACHE_HOME/ms-playwright $XDG_CACHE_HOME/puppeteer $XDG_CACHE_HOME/Cypress $XDG_CACHE_HOME/node/corepack
    ~/.cache/node/corepack $XDG_CACHE_HOME/pypoetry/virtualenvs $XDG_CACHE_HOME/deno
    $XDG_DATA_HOME/uv/tools $UV_TOOL_DIR
""")
# The stores whose tools fail both where they are read-only and where they are empty, and the parts that never change.
LASTING_PARTS = {
    COREPACK: ("v1/*/*",),
    ("~/.yarn/berry",): ("cache/*.zip",),
    ("$GRADLE_USER_HOME/wrapper",): ("dists/*/*/*/", "dists/*/*/*.ok"),
    ("$GRADLE_USER_HOME/jdks",): ("*/",),
    GRADLE_CACHES: (),  # Gradle reads the user's through a variable
}
# Mirrors and chosen versions. A sandbox gets a copy without the tokens.
SETTINGS = table("""
    ~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.yarnrc ~/.yarnrc.yml $XDG_CONFIG_HOME/pnpm/rc
    ~/.bunfig.toml ~/.pip/pip.conf $XDG_CONFIG_HOME/pip/pip.conf $PIP_CONFIG_FILE $XDG_CONFIG_HOME/uv/uv.toml
    $UV_CONFIG_FILE $XDG_CONFIG_HOME/uv/.python-version $XDG_CONFIG_HOME/pypoetry/config.toml ~/.condarc ~/.mambarc
    $CARGO_HOME/config $CARGO_HOME/config.toml $XDG_CONFIG_HOME/go/env $GOENV
    $MAVEN_USER_HOME/settings.xml $MAVEN_USER_HOME/toolchains.xml $GRADLE_USER_HOME/gradle.properties
    $GRADLE_USER_HOME/init.gradle $GRADLE_USER_HOME/init.gradle.kts $GRADLE_USER_HOME/init.d
    ~/.tool-versions ~/.asdfrc $XDG_CONFIG_HOME/mise/config.toml ~/.python-version ~/.nvmrc ~/.gemrc
""")
INSTALLED_SETTINGS = table("etc/npmrc pip.conf .condarc conf/settings.xml")  # within an installation
GIT_SETTINGS = table("$GIT_CONFIG_GLOBAL ~/.gitconfig $XDG_CONFIG_HOME/git/config")
# Java ignores HOME, and shims have their manager's folder written into them.
FOUND_BY_ACCOUNT = ("$GRADLE_USER_HOME", "$MAVEN_USER_HOME", *TOOLCHAINS)


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


@cache
def account_home() -> Path | None:
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return None


def is_personal(folder: Path) -> bool:
    return folder.is_absolute() and is_folder(folder) and os.path.realpath(folder) not in SYSTEM


def own_homes(env: Mapping[str, str]) -> list[Path]:
    return [folder for folder in dict.fromkeys([account_home(), home(env)]) if folder and is_personal(folder)]


@cache
def all_homes() -> list[Path]:
    people = (user.pw_dir for user in pwd.getpwall() if user.pw_uid >= FIRST_PERSON and user.pw_name != "nobody")
    elsewhere = [folder for folder in people if str(Path(folder).parent) not in HOMES]
    return [folder for folder in map(Path, (*HOMES, *elsewhere)) if is_personal(folder)]


def temporary_folders(env: Mapping[str, str]) -> list[Path]:
    """Another experiment's workspaces may lie in any of these."""
    own = Path(tempfile.gettempdir())
    return list(dict.fromkeys([Path("/tmp"), Path("/var/tmp"), *([] if home(env).is_relative_to(own) else [own])]))


def expand(place: str, env: Mapping[str, str], home: str) -> str | None:
    root, slash, rest = place.partition("/")
    if root == "~":
        return home + slash + rest
    if (given := env.get(root[1:], "")).startswith("/"):
        return given.partition(os.pathsep)[0] + slash + rest
    return expand(USUAL[root[1:]] + slash + rest, env, home) if root[1:] in USUAL else None


def located(places: tuple[str, ...], env: Mapping[str, str]) -> list[Path]:
    """Whether or not they exist."""
    paths = frozenset(item for item in env.items() if item[1].startswith("/") and item[0] not in PER_COMMAND)
    return _located(places, paths, env.get("HOME") or str(Path.home()), account_home())


@lru_cache(maxsize=256)
def _located(places: tuple[str, ...], paths: Iterable[tuple[str, str]], home: str, account: Path | None) -> list[Path]:
    env = dict(paths)
    found = [expand(place, env, home) for place in places]
    found += [expand(place, env, str(account)) for place in places if account and place.startswith(FOUND_BY_ACCOUNT)]
    return [Path(path) for path in dict.fromkeys(found) if path]


def existing(places: tuple[str, ...], env: Mapping[str, str]) -> list[Path]:
    return [path for path in located(places, env) if os.access(path, os.F_OK)]


def fresh_caches(env: Mapping[str, str], scratch: Path, *, network: bool = False) -> dict[str, str]:
    """Variables that move the caches, for a sandbox that cannot lay anything over them."""
    names = [place[1:] for place in CACHES if place.startswith("$")]
    moved = {name: str(scratch / "cache" / name.lower()) for name in names if name in env or name in MOVED_ALWAYS}
    if network:
        return moved
    # With no network, what the moved caches held cannot be fetched again.
    corepack = existing(COREPACK, env)
    return moved | UV_WITHOUT_CACHE | ({"COREPACK_HOME": str(corepack[0])} if corepack else {})
