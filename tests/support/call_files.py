"""Small helpers for the tests of `import`."""

import gzip

import admixlab as al

KINDS = ["msp", "fb", "flare", "lanc", "tracts"]
RATE = "1cM/Mb"
TRACT_HEADER = "id haplotype chrom start_bp end_bp ancestry\n"


def tracts_run(folder, rows, **settings):
    (folder / "t.txt").write_text(TRACT_HEADER + rows)
    return al.import_calls(folder / "t.txt", RATE, **settings)


def edit(path, change):
    packed = path.suffix == ".gz"
    data = gzip.decompress(path.read_bytes()) if packed else path.read_bytes()
    data = change(data.decode()).encode()
    path.write_bytes(gzip.compress(data) if packed else data)
    return path
