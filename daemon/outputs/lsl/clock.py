"""A replayed file's times on this machine's clock."""


class ReplayOffset:
    """What to add to a file's times so that they keep their intervals, and start from the present.

    The offset is taken anew after a pause and in each epoch, though never so that time goes back.
    """

    def __init__(self) -> None:
        self.offset_us = 0
        self._playing_epoch: int | None = None
        self._reached_us = 0

    def follow(self, file_us: int, present_us: int, epoch: int, *, is_playing: bool) -> None:
        """Take the time that the replay has reached, and this machine's."""
        if not is_playing or epoch != self._playing_epoch:
            self.offset_us = max(present_us, self._reached_us) - file_us
        self._playing_epoch = epoch if is_playing else None
        self._reached_us = file_us + self.offset_us
