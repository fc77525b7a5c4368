"""Traffic generators and their parsers. A new one is a file, and a row here."""

from pqlab.traffic.base import LoadGenerator
from pqlab.traffic.iperf3 import Iperf3

GENERATORS: dict[str, type[LoadGenerator]] = {"iperf3": Iperf3}
FRAME_GENERATORS = ("tcpreplay", "trex")  # They send single frames; `frames.attached` sets them up.
