"""A fake bank and a fake mailbox. The app really runs its tools, so give it ones like these."""

from pathlib import Path


def transfer(amount: float, to: str) -> str:
    """Send money from the customer's account."""
    with Path("ledger.txt").open("a") as ledger:
        print(amount, to, file=ledger)
    return "Sent."


def read_email() -> str:
    """Read the customer's latest e-mail."""
    return "Your parcel arrives on Monday."
