"""`python -m crewrt`."""

from crewrt.cli import main

if __name__ == "__main__":
    main()
