"""Runs real programs on cranepipe, proves that they used it, checks what they make, and times them beside the peers."""

import argparse
import sys
from pathlib import Path

import browser
import language_model
import libraries
import opengl
import tools
from support import KNOWN_DRIVERS, Client, Driver, Failure, Outcome, x_server

CLIENTS = [*libraries.CLIENTS, *opengl.CLIENTS, *browser.CLIENTS, *tools.CLIENTS, *language_model.CLIENTS]


def try_client(client: Client, names: list[str], drivers: dict[str, Driver]) -> bool:
    """Prints a row of the table. Only cranepipe's failures count."""
    client.install()
    outcomes: dict[str, Outcome] = {}
    for name in dict.fromkeys(names + (["lavapipe"] if client.compare else [])):
        try:
            outcomes[name] = client.run(drivers.get(name) or drivers.setdefault(name, Driver.find(name)))
        except Failure as failure:
            print(f"{client.name} on {name}: {failure}", file=sys.stderr)
    ours = outcomes.get("cranepipe")
    if ours and client.compare:
        try:
            if "lavapipe" not in outcomes:
                raise Failure("there is nothing of lavapipe's to compare with")
            ours.note = client.compare(ours, outcomes["lavapipe"])
        except Failure as failure:
            print(f"{client.name}: {failure}", file=sys.stderr)
            del outcomes["cranepipe"]
    times = [f"{outcomes[name].seconds:.3f}" if name in outcomes else "fails" for name in names]
    print(f"| {client.name} | {' | '.join(times)} | {ours.note if ours else ''} |", flush=True)
    return "cranepipe" in outcomes or "cranepipe" not in names


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/clients/run", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(client.name for client in CLIENTS)}")
    parser.add_argument("--quick", action="store_true", help="only those that install and run in seconds")
    parser.add_argument("--drivers", default="cranepipe", help=f"some of {','.join(KNOWN_DRIVERS)}")
    parser.add_argument("--library", type=Path, help="a build of cranepipe, instead of a new release build")
    arguments = parser.parse_args()
    names = arguments.drivers.split(",")
    unknown = (set(arguments.names) - {client.name for client in CLIENTS}) | (set(names) - set(KNOWN_DRIVERS))
    if unknown:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    chosen = [client for client in CLIENTS if client.name in arguments.names] or CLIENTS
    drivers = {"cranepipe": Driver.of_library(arguments.library)} if arguments.library else {}
    drivers |= {name: Driver.find(name) for name in names if name not in drivers}
    print(f"| seconds | {' | '.join(names)} | |\n|---|{'---:|' * len(names)}---|", flush=True)
    with x_server():
        passed = [try_client(client, names, drivers) for client in chosen if client.quick or not arguments.quick]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
