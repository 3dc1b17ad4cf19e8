"""The conditions that a simulated session is filmed in."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Scene:
    """How the viewer sits and moves, how good the camera and tracker are, and how the slides are paced."""

    distance_mm: float = 1500  # A 19-inch screen is then 157 scene pixels wide.
    sway_deg: float = 0.6
    turn_deg: float = 12  # The largest head turn; each takes 0.4 s.
    turn_every_us: int = 2_500_000
    roll_deg: float = 0  # Of the camera on the head.
    aim_share: float = 0  # How far from the screen's centre the camera may point, as a share of its width and height.
    tilt_deg: float = 0  # How far to one side of that point, and above or below it, the viewer may be.
    camera_px: tuple[int, int] = (752, 480)
    k1: float = -0.25  # Barrel distortion.
    exposure_us: int = 8_000  # Sets the motion blur.
    gain_swing: float = 0.1  # How far automatic exposure wanders, as a fraction.
    noise_levels: float = 2.5
    glare_levels: float = 0
    defocus_px: float = 0  # Further blur, as a sigma in scene pixels.
    moire: bool = False  # Whether the sensor resolves the monitor's pixels. Only a close view does.
    banding: float = 0  # The share of the brightness that a flickering backlight takes from some rows.
    projector: bool = False  # Whether the screen is a washed-out projection in a lit room.
    presenter: bool = False  # Whether someone stands before the screen.
    hand: bool = False  # Whether a hand passes before the screen now and then.
    bezel_px: int = 64  # The width of the monitor's dark frame, in screen pixels: a multiple of 16, up to 80.
    slide_us: int = 5_000_000
    gap_us: int = 400_000  # Of grey, after each slide.
    gaze_noise_deg: float = 0.05


_FREE = Scene()
SCENES = {
    "chin_rest": replace(_FREE, sway_deg=0.05, turn_deg=0),
    "free_head": _FREE,
    "small": replace(_FREE, distance_mm=2480),
    "near": replace(_FREE, distance_mm=523),
    "hard": replace(
        _FREE,
        sway_deg=1.2,
        turn_deg=30,
        turn_every_us=1_500_000,
        exposure_us=16_000,
        gain_swing=0.3,
        noise_levels=4,
        glare_levels=110,
        hand=True,
    ),
    "projector": replace(_FREE, distance_mm=350, turn_deg=6, k1=0, defocus_px=0.8, projector=True, presenter=True),
    "close_monitor": replace(
        _FREE,
        distance_mm=130,  # Two fifths of the screen's width are then in view.
        turn_deg=4,
        roll_deg=8,
        aim_share=0.3,
        tilt_deg=20,
        k1=0,
        glare_levels=40,
        defocus_px=0.7,
        moire=True,
        banding=0.2,
    ),
}
