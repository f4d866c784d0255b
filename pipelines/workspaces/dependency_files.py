"""The files that say what `setup` installs."""

from pathspec import GitIgnoreSpec

DEPENDENCY_FILES = GitIgnoreSpec.from_lines(
    [
        *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "**/requirements/*.txt", "constraints*.txt"),
        *("Pipfile", "environment.y*ml", "*.lock", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "bun.lockb"),
        *("package.json", "pnpm-workspace.yaml", "Cargo.toml", "go.mod", "go.sum", "go.work", "pom.xml", "Gemfile"),
        *("*.gradle", "*.gradle.kts", "libs.versions.toml", "*.gemspec", "composer.json", "mix.exs"),
    ]
)
# With those, all that a package manager reads to install a project's dependencies.
INSTALL_FILES = DEPENDENCY_FILES + GitIgnoreSpec.from_lines(
    [
        *(".npmrc", ".pnpmfile.cjs", ".yarnrc", ".yarnrc.yml", ".yarn/", "bunfig.toml", "uv.toml", "go.work.sum"),
        *("/patches/", "**/patches/*.patch", "**/.cargo/config*"),
        *("poetry.toml", ".python-version", ".nvmrc", ".node-version", ".tool-versions", "rust-toolchain*"),
    ]
)
