from pathlib import Path


def charge(ctx):
    return ctx.read("total") * int(Path("rate.txt").read_text())
