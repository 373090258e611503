import subprocess


def family(group):
    """The living processes of the server's own process group: id to parent and command."""
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,pgid=,stat=,args="], capture_output=True, text=True)
    rows = [line.split(maxsplit=4) for line in listing.stdout.splitlines()]
    return {int(row[0]): (int(row[1]), row[4]) for row in rows if int(row[2]) == group and row[3][0] != "Z"}
