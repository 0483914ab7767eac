"""Where `hetero` and `python -m hetero` begin."""

from hetero.host.signals import interruptible_at_once


def main() -> None:
    with interruptible_at_once():
        from hetero.cli import application

    application.main()


if __name__ == "__main__":
    main()
