"""`turnmark user` and `turnmark token`: accounts, for whoever runs the server."""

import click

from turnmark.startup import server_url, start_django


@click.group()
def user() -> None:
    """Add users and help them sign in."""


@user.command()
@click.argument("email")
@click.option("--lead", is_flag=True, help="Let them create projects.")
def add(email: str, lead: bool) -> None:
    """Make an account for EMAIL, unless it has one, and print a one-time sign-in link."""
    start_django()
    from accounts.users import add_user

    account, created = add_user(email, lead=lead)
    outcome = f"Added {account.email}." if created else f"{account.email} has an account already."
    click.echo(outcome + (" They may create projects." if account.is_lead else ""), err=True)
    _print_link(email)


@user.command()
@click.argument("email")
def link(email: str) -> None:
    """Print a one-time sign-in link for EMAIL, who can then choose a new password."""
    start_django()
    _print_link(email)


@user.command()
@click.argument("email")
@click.option(
    "--project", type=click.IntRange(1, 2**63 - 1), required=True, metavar="ID", help="The project's id."
)
def privacy(email: str, project: int) -> None:
    """Give EMAIL the privacy grant in a project where no lead is left who can."""
    start_django()
    from accounts.members import restore_privacy
    from accounts.users import find_user

    account = find_user(email)
    click.echo(f"{account.email} has the privacy grant in {restore_privacy(account, project)}.")


@user.command("second-factor-off")
@click.argument("email")
def second_factor_off(email: str) -> None:
    """Turn off the second factor of EMAIL, who has lost it. Make sure first that it is they who ask."""
    start_django()
    from accounts.second_factor import turn_off
    from accounts.users import find_user

    account = find_user(email)
    turn_off(account, actor=None)
    click.echo(f"{account.email} can sign in without a code, and set up a second factor again.")


@user.command()
@click.argument("email")
def untie(email: str) -> None:
    """Forget who EMAIL is at the OpenID Connect provider."""
    start_django()
    from accounts import identities
    from accounts.users import find_user

    account = find_user(email)
    identities.unlink_identity(account)
    click.echo(f"The next person whom the provider verifies as {account.email} gets this account.")


@click.command()
@click.argument("email")
@click.option("--read-only", is_flag=True, help="It can list and download, and change nothing.")
@click.option("--days", type=click.IntRange(1, 3650), metavar="N", help="It expires after this many days.")
def token(email: str, read_only: bool, days: int | None) -> None:
    """Print a new API token for EMAIL."""
    start_django()
    from accounts.tokens import issue_token
    from accounts.users import find_user

    click.echo(issue_token(find_user(email), name="Command line", read_only=read_only, days=days))


def _print_link(email: str) -> None:
    from accounts.sign_in_links import LIFETIME, issue_sign_in_link
    from accounts.users import find_user

    account = find_user(email)
    click.echo(f"This link signs {account.email} in once, within {LIFETIME.days} days.", err=True)
    if not account.address_confirmed:
        click.echo("A lead let them in, so using it also ends their password and API tokens.", err=True)
    click.echo(server_url().rstrip("/") + issue_sign_in_link(account))
