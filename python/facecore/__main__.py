"""``python -m facecore``."""

from facecore.cli import main

if __name__ == "__main__":
    main()
