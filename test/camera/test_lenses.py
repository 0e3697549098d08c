import cv2
import numpy as np
import pytest

from yolov14_core.camera.lenses import DoubleSphere, Equirectangular, ExtendedUnified, KannalaBrandt, Pinhole, Unified

SIZE = (1280, 960)


def random_lens(kind, rng):
    def around(*scales):
        return tuple(rng.uniform(-1, 1, len(scales)) * scales)

    def matrix(focal):
        return focal * rng.uniform(0.8, 1.2), focal * rng.uniform(0.8, 1.2), *(np.array(SIZE) / 2 + around(30, 30))

    return {
        "plumb_bob": lambda: Pinhole(*matrix(900), around(0.35, 0.1, 0.003, 0.003, 0.02), skew=rng.uniform(-2, 2)),
        "rational": lambda: Pinhole(*matrix(700), around(0.4, 0.1, 0.002, 0.002, 0.01, 0.4, 0.05, 0.01, *[0.002] * 4)),
        "equidistant": lambda: KannalaBrandt(*matrix(300), around(0.05, 0.005, 0.0005, 0.00005)),
        "unified": lambda: Unified(*matrix(700), around(0.2, 0.1, 0.001, 0.001), xi=rng.uniform(0.7, 2.2)),
        "eucm": lambda: ExtendedUnified(*matrix(300), alpha=rng.uniform(0.4, 0.7), beta=rng.uniform(0.8, 1.3)),
        "ds": lambda: DoubleSphere(*matrix(270), xi=rng.uniform(-0.3, 0.3), alpha=rng.uniform(0.45, 0.65)),
        "equirectangular": lambda: Equirectangular.covering(SIZE),
    }[kind]()


KINDS = ["plumb_bob", "rational", "equidistant", "unified", "eucm", "ds", "equirectangular"]


def random_rays(rng, count, widest=180):
    angle, turn = np.radians(rng.uniform(0, widest, count)), rng.uniform(0, 2 * np.pi, count)
    return np.stack([np.sin(angle) * np.cos(turn), np.sin(angle) * np.sin(turn), np.cos(angle)], axis=1)


@pytest.mark.parametrize("kind", KINDS)
def test_pixels_come_back_within_a_hundredth(kind):
    rng = np.random.default_rng(1)
    for _ in range(20):
        lens, pixels = random_lens(kind, rng), rng.random((500, 2)) * SIZE - 0.5
        rays, valid = lens.unproject(pixels)
        back, also_valid = lens.project(rays[valid])
        assert valid.mean() > 0.25
        assert also_valid.mean() > 0.999
        assert np.abs(back - pixels[valid]).max() < 0.01
        np.testing.assert_allclose(np.linalg.norm(rays[valid], axis=1), 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_valid_ray_is_the_only_one_on_its_pixel(kind):
    rng = np.random.default_rng(2)
    for _ in range(20):
        lens, rays = random_lens(kind, rng), random_rays(rng, 500)
        pixels, valid = lens.project(rays * rng.uniform(0.1, 10, (500, 1)))
        valid &= ((pixels >= 0) & (pixels <= SIZE)).all(axis=1)
        back, also_valid = lens.unproject(pixels[valid])
        assert also_valid.mean() > 0.98
        assert np.abs(back - rays[valid])[also_valid].max() < 1e-4


@pytest.mark.parametrize(
    "lens",
    [
        KannalaBrandt(200, 200, 0, 0),
        Unified(500, 500, 0, 0, xi=1.5),
        ExtendedUnified(200, 200, 0, 0, 0.6, 1.1),
        DoubleSphere(200, 200, 0, 0, -0.2, 0.58),
    ],
)
def test_fisheyes_see_behind_themselves(lens):
    angles = np.radians([80, 90, 100, 110])
    pixels, valid = lens.project(np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=1))
    assert valid.all()
    assert (np.diff(pixels[:, 0]) > 0).all()
    assert not lens.project([0, 0, -1])[1]


def test_a_pinhole_sees_nothing_behind_it_or_past_its_fold():
    assert not Pinhole(500, 500, 0, 0).project([0.1, 0, -1])[1]
    folded = Pinhole(500, 500, 0, 0, (-0.3,))
    assert folded.project([[1.0, 0, 1], [1.1, 0, 1]])[1].tolist() == [True, False]
    assert folded.unproject([[340, 0], [360, 0]])[1].tolist() == [True, False]


@pytest.mark.parametrize("kind", ["plumb_bob", "rational", "equidistant"])
def test_agrees_with_opencv_in_front_of_the_camera(kind):
    rng = np.random.default_rng(3)
    for _ in range(10):
        lens = random_lens(kind, rng)
        rays = random_rays(rng, 200, 88 if kind == "equidistant" else 40)
        matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        project = cv2.fisheye.projectPoints if kind == "equidistant" else cv2.projectPoints
        expected = project(rays[:, None], np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))[0][:, 0]
        expected[:, 0] += lens.skew * (expected[:, 1] - lens.cy) / lens.fy
        np.testing.assert_allclose(lens.project(rays)[0], expected, atol=1e-6)


def test_the_sphere_models_agree_where_their_papers_say_they_do():
    rays = random_rays(np.random.default_rng(4), 200, 110)
    alpha = 0.6
    unified = Unified(300 / (1 - alpha), 300 / (1 - alpha), 5, 7, xi=alpha / (1 - alpha)).project(rays)[0]
    np.testing.assert_allclose(ExtendedUnified(300, 300, 5, 7, alpha, 1).project(rays)[0], unified)
    np.testing.assert_allclose(DoubleSphere(300, 300, 5, 7, 0, alpha).project(rays)[0], unified)
    np.testing.assert_allclose(
        DoubleSphere(300, 300, 0, 0, 0.8, 0).project(rays)[0], Unified(300, 300, 0, 0, xi=0.8).project(rays)[0]
    )


def test_a_panorama_has_ahead_in_the_middle_and_down_at_the_bottom():
    pixels, _ = Equirectangular.covering((400, 200)).project([[0, 0, 1], [1, 0, 0], [0, 1, 1]])
    np.testing.assert_allclose(pixels + 0.5, [[200, 100], [300, 100], [200, 150]])


def test_scaling_and_cropping_move_pixels_as_they_move_the_picture():
    lens, rays = random_lens("plumb_bob", np.random.default_rng(5)), random_rays(np.random.default_rng(5), 20, 30)
    expected = (lens.project(rays)[0] - (100, 40) + 0.5) * (0.5, 0.25) - 0.5
    np.testing.assert_allclose(lens.crop(100, 40).scale(0.5, 0.25).project(rays)[0], expected)
