"""Tell the public internet from this machine and its own networks."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# Not `is_global`, which also rules out the reserved ranges that VPNs and transparent proxies hand out
# for public names.
_PRIVATE_IPV4 = [
    ip_network(network)
    for network in (
        *("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3"),
        *("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"),
        *("168.63.129.16/32", "169.254.0.0/16", "192.0.0.0/24"),  # where clouds serve their metadata
    )
]
_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def is_public(written: str) -> bool:
    address = ip_address(written)
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(str(IPv4Address(address.packed[-4:])))
        return address in _PUBLIC_IPV6
    return not any(address in network for network in _PRIVATE_IPV4)


def is_local(written: str) -> bool:
    """Whether it is this machine's own address or, in IPv6, a neighbour's. Both may look public."""
    family, prefix = (socket.AF_INET6, 64) if ":" in written else (socket.AF_INET, 32)
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((written, 443))  # sends nothing; it only picks the address that we would send from
        return ip_address(written) in ip_network((probe.getsockname()[0], prefix), strict=False)
    return False
