"""What runs at the far end of an SSH connection. It suits dash, bash and BusyBox's ash."""

# Arguments: the folder to work under, a command that tries sudo, and the watchdog. The folder is the login
# user's, who copies files into it. Each beat touches it, so one that is a day old was left by a power cut.
OPEN = """
under=$1; $2 || exit; shift 2
find "$under/" -maxdepth 1 -type d -name 'pqlab-work.??????' -user "$(id -u)" -mtime +0 \\
    -exec rm -rf {} ';' 2>/dev/null
folder=$(mktemp -d "$under/pqlab-work.XXXXXX") && exec "$@" "$folder"
"""

# Arguments: the seconds of silence after which the controller counts as gone, and our folder. It answers each
# request with a line. The file pid-N holds command N's process group; empty, it bars the command's start.
WATCHDOG = """
cd "$2" || exit
folder=$PWD
stop() {
    tries=$1; shift
    groups=
    for file; do
        group=; read group <"$file"; : >"$file"
        [ -n "$group" ] && kill -TERM "-$group" && groups="$groups $group"
    done
    for group in $groups; do
        while kill -0 "-$group"; do
            [ $((tries -= 1)) -gt 0 ] || { kill -KILL "-$group"; break; }
            sleep 0.02 || { sleep 1; tries=$((tries - 50)); }
        done
    done
} 2>/dev/null
trap 'trap "" HUP PIPE TERM; stop 500 pid-*; cd /; rm -rf "$folder"; echo; kill -KILL 0' EXIT
trap exit HUP PIPE TERM
: >beat
{ while [ -e beat ]; do rm -f beat; sleep "$1"; done; kill $$; } </dev/null >/dev/null 2>&1 &
echo "pqlab $folder"
while read request number; do
    case $request in
        beat) : >beat ;;
        stop) stop 50 "pid-$number" ;;
        leave) exit ;;
    esac
    echo
done
"""

# Arguments: its pid file, and the command. sshd makes each session a process group, which this shell leads.
# The shell stays, so that a command's death by a signal arrives as a status, and not as a failure of ssh.
COMMAND = """
set -C; echo $$ >"$1" || exit; shift
trap : TERM
"$@"
exit
"""

# Arguments: our folder (or none, to keep the file), the SHA-256 and the name. It prints the file's path.
# Kept files go after a month without use.
RECEIVE = """
set -e
directory=${1:-$HOME/.cache/pqlab}/files/$2
has() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }
if has "$directory/$3" "$2"; then
    echo there
else
    mkdir -p "$directory"
    part=$directory/.part-$$
    trap 'rm -f "$part"' EXIT
    trap exit TERM
    echo send
    cat >"$part"
    has "$part" "$2" || { echo "the copy arrived damaged" >&2; exit 1; }
    chmod 755 "$part"
    mv -f "$part" "$directory/$3"
fi
touch "$directory"
[ "$1" ] || find "${directory%/*}" -mindepth 1 -maxdepth 1 -mtime +30 -exec rm -rf {} ';' || :
echo "$directory/$3"
"""

# Arguments: a socket that only root may reach, and one to make in our folder. sshd forwards as the login
# user, so root passes one connection on. Every Debian and Ubuntu system has this much of Perl.
RELAY = """
use IO::Socket::UNIX; use IO::Select;
$far = IO::Socket::UNIX->new(Peer => $ARGV[0]) or die "$!\\n";
umask 0;
$door = IO::Socket::UNIX->new(Local => $ARGV[1], Listen => 1) or die "$!\\n";
syswrite STDOUT, "ready\\n";
$near = $door->accept;
$both = IO::Select->new($near, $far);
while (($from) = $both->can_read) {
    sysread($from, $bytes, 65536) or exit;
    print {$from == $near ? $far : $near} $bytes;
}
"""
