import numpy as np
import pytest

pytest.importorskip("scipy", reason="needs the tracking extra")

from flights import Flight, lane, scattered


@pytest.mark.parametrize("density", [0.5, 2, 8])
@pytest.mark.parametrize("drift", [(0, 0), (0.008, 0.006)])
def test_out_and_back_finds_the_same_animals_in_spite_of_drift(density, drift):
    flight = Flight(scattered(20, 1.2, density))
    count = flight.fly(lane(0, -1, 21) + lane(0, 21, -1), drift, recall=0.8)
    assert count == flight.found() == flight.with_one_id()


@pytest.mark.parametrize("density", [0.5, 3])
def test_new_ground_within_the_drift_of_the_last_lane_has_new_animals(density):
    flight = Flight(scattered(40, 5, density))
    count = flight.fly(lane(0, -1, 41, 0.2) + lane(1.5, 41, -1, 0.2))
    assert count == flight.found() == flight.with_one_id()


@pytest.mark.parametrize("density", [0.5, 2, 10])
def test_lanes_that_barely_overlap(density):
    flight = Flight(scattered(20, 4, density))
    path = [it for n in range(4) for it in lane(n - 1.5, *(-1, 21)[:: (-1) ** n], 0.2)]
    count = flight.fly(path, drift=(0.003, 0.002), recall=0.85)
    assert count == pytest.approx(flight.found(2), rel=0.03)


def test_a_loop_is_closed_by_the_pattern_of_its_animals():
    flight = Flight(scattered(5, 1.2, 5))
    away = lane(0, 6, 30, 0.5) + lane(3, 30, -2, 0.5)
    count = flight.fly(lane(0, -1, 6) + away + lane(0, -2, 6), drift=(0.008, 0.006))
    assert count == flight.found() == flight.with_one_id()


@pytest.mark.parametrize("step", [0.4, 1.5])
def test_poses_tell_how_many_stills_could_show_an_animal(step):
    flight = Flight(scattered(20, 1.2, 3))
    assert flight.fly(lane(0, -3, 21, step)) == flight.found(1)


def test_a_false_alarm_in_one_frame_of_many_is_not_counted():
    flight = Flight(np.array([(0.0, 0.0)]))
    flight.fly([(0, 0.001 * n) for n in range(20)], recall=0.1)
    assert flight.found(1) == 1
    assert not flight.animals.confirmed


def test_a_place_is_fused_and_its_covariance_has_a_floor():
    flight, spreads = Flight(np.array([(0.2, 0.1)])), []
    for _ in range(50):
        (animal,) = flight.animals.add(*flight.frame(0, 0)[0])
        spreads.append(np.trace(animal.place.covariance))
    np.testing.assert_allclose(animal.place.centre, (0.2, 0.1, 0), atol=0.002)
    np.testing.assert_allclose(animal.place.size, 0.08, atol=0.002)
    assert spreads[-1] == pytest.approx(spreads[0] / 4, rel=0.1)
