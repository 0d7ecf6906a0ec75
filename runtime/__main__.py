import sys
from pathlib import Path


def main() -> None:
    # `python -m` looks in the working directory first, where a user's own plugins/ or hardware/
    # would hide ours. It goes last instead, so that `--env my_module:Name-v0` still finds it.
    here = str(Path.cwd())
    sys.path[:] = [*(entry for entry in sys.path if entry not in ("", here)), here]
    from runtime.cli.app import run

    run()


if __name__ == "__main__":
    main()
