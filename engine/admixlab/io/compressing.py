"""Writing gzip and bgzip a block at a time."""

from isal import igzip

from admixlab.runtime.arrays import slices

BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_BGZF_BYTES = 48_000  # so that a member stays under 64 KiB even if its text does not shrink


def gzip_member(data: bytes) -> bytes:
    """Members may follow each other in a file, so each block can be compressed on its own thread."""
    return igzip.compress(data, compresslevel=1, mtime=0)


def bgzf_blocks(data: bytes) -> bytes:
    """gzip members that each give their size, as bgzip's do. A file ends with BGZF_END."""
    members = []
    for rows in slices(len(data), _BGZF_BYTES):
        body = gzip_member(data[rows])[10:]
        members += [BGZF_END[:16], (len(body) + 17).to_bytes(2, "little"), body]
    return b"".join(members)
