"""One self-contained HTML report over many sources.

`study` gathers them; `scores`, `regions`, `depth` and `estimates` compute; `figures` and `charts` draw; `page` fills
the template; `writing` reads and writes the files.
"""
