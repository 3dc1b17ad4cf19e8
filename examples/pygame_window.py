"""A gaze-contingent window: its text is sharp only where you look. Move it about, and gazed is told where it is.

It needs pygame-ce and gazed-client. Run it beside a daemon whose tracker watches this screen.
"""

import pygame

from gazed.client import Client

ID, SIZE_PX, SHARP_PX = "moving window", (800, 450), (260, 90)
TEXT = """The eye does not glide along a line.
It jumps, rests for a quarter of a
second, and jumps again. While it rests
it takes in only a few words, so a
reader hardly misses the others."""


def main():
    pygame.display.init()
    pygame.font.init()
    window, frames = pygame.Window("gazed", SIZE_PX), pygame.Clock()
    sharp = pygame.Surface(SIZE_PX)
    sharp.fill("white")
    font = pygame.Font(size=52)
    font.set_linesize(76)
    sharp.blit(font.render(TEXT, True, "black"), (50, 50))
    blurred = pygame.transform.box_blur(sharp, 10)

    with Client() as gazed:
        gazed.screen(size_px=pygame.display.get_desktop_sizes()[0])
        position = window.position
        gazed.show(ID, size_px=SIZE_PX, rect=(*position, *SIZE_PX))  # No pixels, since they change with every look.
        try:
            while not any(event.type == pygame.QUIT for event in pygame.event.get()):
                if window.position != position:
                    position = window.position
                    gazed.update(ID, rect=(*position, *SIZE_PX))
                surface = window.get_surface()
                surface.blit(blurred)
                gaze = gazed.latest("gaze", 0)  # The newest sample, so that a slow frame leaves no backlog.
                if gaze and gaze.stimulus == ID:
                    spot = pygame.Rect((0, 0), SHARP_PX).move_to(center=(gaze.image_x, gaze.image_y))
                    surface.blit(sharp, spot, spot)
                window.flip()
                frames.tick(120)
        finally:
            gazed.hide(ID)


if __name__ == "__main__":
    main()
