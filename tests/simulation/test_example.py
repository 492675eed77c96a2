import pytest

import admixlab as al
from tests.support.example import analyse


def test_the_example_shows_its_peak_and_its_heritability():
    found = analyse(seed=3)
    assert found["peak"]
    assert found["lod"] > 2
    assert found["h2"] == pytest.approx(0.9, abs=0.2)
    assert found["p"] < 0.01
    assert "simulated and exaggerated" in al.example().study.notes[0]
