"""The shell script that every sandbox starts, and that becomes the command.

It talks over the standard streams, the only channel that every container engine has. It prints a
mark once the sandbox stands, waits for one line of variables, then prints a mark for each service
that is ready, and waits for an empty line. So neither a sandbox's failure nor a service's is ever
taken for the command's, nor the other way round, and no key is on a command line.
"""

import os
import shlex
from collections.abc import Mapping

from agentcompat.sandbox.command import Command

MARK = b"agentcompat: step done\n"

_OPENING = """\
_newline='
'
cd "$1" || exit
shift
unset OLDPWD
echo 'agentcompat: step done' >&2
IFS= read -r _variables || exit
eval "$_variables"
"""

# In a subshell, so that a service is no child of the command, which might wait for it.
_SERVICE = """\
_service() (
    exec </dev/null >>"$1" 2>&1
    /bin/sh -c "$2" &
    _running=$! _said_before=
    until _said=$(/bin/sh -c "$3" 2>&1); do
        [ "$_said" = "$_said_before" ] || printf 'ready: %s\\n' "$_said"
        _said_before=$_said
        if [ -n "$_running" ] && ! kill -0 "$_running" 2>/dev/null; then
            wait "$_running" || exit  # a service that exits with 0 has left a daemon
            _running=
        fi
        PATH=$PATH:/usr/bin:/bin sleep 0.05
    done
)
"""


def launcher_argv(command: Command, services_output: str) -> list[str]:
    """`services_output` is a path inside, where what the services print goes."""
    script = _OPENING + (_SERVICE if command.services else "")
    for service in command.services:
        start = shlex.join(["_service", services_output, service.command, service.ready or ":"])
        script += f"{start} || exit\necho 'agentcompat: step done' >&2\nread -r _go_on || exit\n"
    return ["/bin/sh", "-c", script + 'exec "$@"', "sh", str(command.cwd), *command.argv]


def variables_line(command: Command, defaults: Mapping[str, str]) -> bytes:
    """The line that the launcher waits for."""
    variables = {**defaults, **command.env}
    variables["PATH"] = ":".join([*map(str, command.path_first), variables["PATH"]])
    words = " ".join(shlex.quote(f"{name}={value}") for name, value in variables.items())
    return os.fsencode("export " + words.replace("\n", "'\"$_newline\"'") + "\n")
