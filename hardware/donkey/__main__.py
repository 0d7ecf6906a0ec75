"""Prints a program that installs the watchdog, for the car's own Python to run."""

from pathlib import Path

if __name__ == "__main__":
    installer, watchdog = (
        Path(__file__).with_name(name).read_text(encoding="utf-8")
        for name in ("install.py", "watchdog.py")
    )
    print(f"{installer}\ninstall({watchdog!a}, *sys.argv[1:2])")
