"""Each section of figures, by the name that the command line gives it."""

from tools.accuracy import films, marks, shipped, sizes, taught, trained, unseen

SECTIONS = {
    section.__name__: section
    for section in (
        unseen.unseen,
        *(shipped.escapes, shipped.confidence, shipped.strangers, shipped.empty),
        *(marks.rot, marks.wounds, marks.spots, sizes.sizes),
        *(trained.grading, trained.mangoes, trained.unfamiliar, taught.cups, taught.colour_cast),
        *(films.balls, films.turning),
    )
}
