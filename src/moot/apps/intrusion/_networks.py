"""Ranges of addresses that mean the same at every site: private ones, and those of CDNs."""

from functools import cache, lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

# The edge servers' ranges, as the operators publish them. CloudFront's and Akamai's are the
# largest of many.
_CDNS = {
    "Cloudflare": """
        173.245.48.0/20 103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 141.101.64.0/18
        108.162.192.0/18 190.93.240.0/20 188.114.96.0/20 197.234.240.0/22 198.41.128.0/17
        162.158.0.0/15 104.16.0.0/13 104.24.0.0/14 172.64.0.0/13 131.0.72.0/22 2400:cb00::/32
        2606:4700::/32 2803:f800::/32 2405:b500::/32 2405:8100::/32 2a06:98c0::/29 2c0f:f248::/32
    """,
    "Fastly": """
        23.235.32.0/20 43.249.72.0/22 103.244.50.0/24 103.245.222.0/23 103.245.224.0/24
        104.156.80.0/20 140.248.64.0/18 140.248.128.0/17 146.75.0.0/17 151.101.0.0/16
        157.52.64.0/18 167.82.0.0/17 172.111.64.0/18 185.31.16.0/22 199.27.72.0/21 199.232.0.0/16
        2a04:4e40::/32 2a04:4e42::/32
    """,
    "CloudFront": """
        13.32.0.0/15 13.35.0.0/16 13.224.0.0/14 13.249.0.0/16 15.158.0.0/16 18.64.0.0/14
        18.68.0.0/16 18.154.0.0/15 18.160.0.0/15 18.164.0.0/15 18.172.0.0/15 18.238.0.0/15
        18.244.0.0/15 3.172.0.0/18 52.46.0.0/18 52.84.0.0/15 54.182.0.0/16 54.192.0.0/16
        54.230.0.0/17 54.239.128.0/18 64.252.64.0/18 64.252.128.0/18 65.8.0.0/16 70.132.0.0/18
        99.84.0.0/16 99.86.0.0/16 108.138.0.0/15 108.156.0.0/14 130.176.0.0/16 143.204.0.0/16
        204.246.164.0/22 204.246.168.0/22 205.251.208.0/20 216.137.32.0/19 2600:9000::/28
    """,
    "Akamai": """
        2.16.0.0/13 23.0.0.0/12 23.32.0.0/11 23.64.0.0/14 23.72.0.0/13 23.192.0.0/11
        72.246.0.0/15 88.221.0.0/16 95.100.0.0/15 96.6.0.0/15 96.16.0.0/15 104.64.0.0/10
        184.24.0.0/13 184.50.0.0/15 184.84.0.0/14 2a02:26f0::/32 2600:1400::/24
    """,
    "Azure Front Door": "147.243.0.0/16 2a01:111:2050::/44",
    "Google's load balancer": "35.191.0.0/16 130.211.0.0/22",
    "Imperva": """
        199.83.128.0/21 198.143.32.0/19 149.126.72.0/21 103.28.248.0/22 45.64.64.0/22
        185.11.124.0/22 192.230.64.0/18 107.154.0.0/16 45.60.0.0/16 45.223.0.0/16 2a02:e980::/29
    """,
    "Sucuri": "192.88.134.0/23 185.93.228.0/22 66.248.200.0/22 208.109.0.0/22 2a02:fe80::/29",
}
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "::1", "fc00::/7")
_PRIVATE_NETWORKS = tuple(map(ip_network, _PRIVATE))


def is_private(address: str) -> bool:
    """Whether a canonical address is in a private or a loopback range."""
    if not address:
        return False
    parsed = ip_address(address)
    return any(parsed in network for network in _PRIVATE_NETWORKS)


@lru_cache(maxsize=65_536)
def cdn_of(address: str) -> str:
    """Name the CDN whose edge server has this address, or give "" if there is none."""
    candidates = _by_first_part().get(_first_part(address))
    if not candidates:
        return ""
    try:
        parsed = ip_address(address)
    except ValueError:
        return ""
    return next((name for network, name in candidates if parsed in network), "")


def _first_part(address: str) -> str:
    return address.partition(":" if ":" in address else ".")[0]


@cache
def _by_first_part() -> dict[str, list[tuple[IPv4Network | IPv6Network, str]]]:
    index: dict[str, list[tuple[IPv4Network | IPv6Network, str]]] = {}
    for name, ranges in _CDNS.items():
        for text in ranges.split():
            index.setdefault(_first_part(text), []).append((ip_network(text), name))
    return index
