"""The subtitles inside an MP4 or MOV file, where some drones keep their flight log."""

from contextlib import suppress

import av

from overflight.imagery.addresses import Address


def subtitles_in(address: Address) -> list[tuple[float, str]]:
    """Each cue's start in seconds, and its text. A damaged file gives those before the damage."""
    cues = []
    with address.open() as container, suppress(av.FFmpegError):
        tracks = [s for s in container.streams.subtitles if s.codec_context and s.name == "mov_text"]
        if not tracks:
            return []
        # Without this, every frame is read from the card on the way.
        for stream in container.streams:
            if stream is not tracks[0]:
                stream.discard = av.stream.Discard.all
        for packet in container.demux(tracks[0]):
            if packet.size and packet.pts is not None and not packet.is_corrupt:
                sample = bytes(packet)  # the text's length in two bytes, the text, and its styles
                text = sample[2 : 2 + int.from_bytes(sample[:2], "big")].decode(errors="replace")
                cues.append((float(packet.pts * packet.time_base), text))
    return cues
