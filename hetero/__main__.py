"""`python -m hetero`, the same as `hetero`."""

from hetero.cli.application import main

if __name__ == "__main__":
    main()
