"""The verdict on two tunings."""

import pytest

from bench.tuning import compare


def winners(**times):
    return {
        ("H100", "op", bucket): {
            "op": "op",
            "bucket": bucket,
            "time_us": us,
            "params": {"items": "4", "block": str(us)},
        }
        for bucket, us in times.items()
    }


def test_only_large_buckets_must_agree(capsys):
    assert compare(winners(small=5, large=100, alone=50), winners(small=9, large=104.9))
    assert "1 of 1 buckets over 20 us agree within 5%" in capsys.readouterr().out


def test_a_gap_names_what_differs(capsys):
    assert not compare(winners(a=19, b=100), winners(a=22, b=100))
    assert "15.8% op a: 19.0 us (block=19) and 22.0 us (block=22)" in capsys.readouterr().out


def test_nothing_to_compare_is_no_agreement():
    with pytest.raises(SystemExit, match="no bucket over 20 us"):
        compare(winners(a=100), winners(b=100))
