"""Which rows a plan removes, copies or lowers. For one seed they are the same in any batches.

`cells` has each row's cell, batch by batch, and can be gone through more than once.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from gx_fairness.core.counts import Array, Counts
from gx_fairness.engines.source import lowered_count, lowering_offsets
from gx_fairness.storage.batches import in_batch, rows_at_once

_MOST_TALLIES, _ROWS_IN_A_BAND = 1 << 21, 256


def staying(
    cells: Iterable[Array], counts: Counts, kept: Array, seed: int, order: Array | None
) -> Iterator[Array]:
    """For each batch, the rows that stay. A cell loses the lowest in `order`, and then by lot.

    A tally of the lots by band shows in which band a cell's cut lies. Only that band is sorted.
    """
    lost, size = (counts.rows - kept).astype(np.int64), len(kept)
    bands = max(1, min(_MOST_TALLIES // size, int(counts.rows.max()) // _ROWS_IN_A_BAND))
    bands = bands if order is None else 1

    def drawn() -> Iterator[tuple[int, Array, Array, Array]]:
        # Every row gets its lot, so that the order of removal does not depend on the plan.
        random, start = np.random.default_rng(seed), 0
        for cell in cells:
            lot = random.random(len(cell))
            yield start, cell, lot, (lot * bands).astype(np.int32)
            start += len(cell)

    # Rows in memory have room for their lots. Those of a file draw them again in each pass.
    held = list(drawn()) if isinstance(cells, list) else None

    tally = np.zeros(size * bands, dtype=np.int64)
    for _, cell, _, band in held or drawn():
        tally += np.bincount(cell.astype(np.intp) * bands + band, minlength=len(tally))
    up_to = tally.reshape(size, bands).cumsum(axis=1)
    cut = np.where(lost > 0, (up_to < lost[:, None]).sum(axis=1), -1).astype(np.int32)
    lost -= np.where(cut > 0, up_to[np.arange(size), (cut - 1).clip(0)], 0)

    def at_the_cut(start: int, cell: Array, lot: Array, band: Array) -> tuple[Array, ...]:
        rows = np.flatnonzero(band == cut.take(cell))
        return start + rows, cell[rows], lot[rows]

    found = (at_the_cut(*each) for each in held or drawn())
    rows, own, lots = map(np.concatenate, zip(*found, strict=True))
    line = np.lexsort((lots, own) if order is None else (lots, order[rows], own))
    rows, own = rows[line], own[line]
    removed = np.sort(rows[np.arange(len(own)) - np.searchsorted(own, own) < lost[own]])
    for start, cell, _, band in held or drawn():
        stays = band >= cut.take(cell)
        stays[in_batch(removed, start, len(cell))] = False
        yield np.flatnonzero(stays)


def copies(cells: Iterable[Array], counts: Counts, added: Array, seed: int) -> Iterator[Array]:
    """For each batch, how many copies each row gets. A shuffle decides which get one more."""
    own = np.concatenate([cell[added[cell] > 0] for cell in cells])
    line = np.arange(len(own), dtype=np.min_scalar_type(len(own)))
    np.random.default_rng(seed).shuffle(line)
    each, rest = np.divmod(added, counts.rows)
    gets_more, passed = np.zeros(len(own), dtype=bool), np.zeros(len(added), dtype=np.int64)
    for start in range(0, len(line), step := rows_at_once(1)):
        rows = line[start : start + step]
        gets_more[rows] = (
            _running(np.ones(len(rows), np.int64), own[rows], passed) <= rest[own[rows]]
        )
    del own, line
    for cell in cells:
        times, chosen = each[cell], np.flatnonzero(added[cell] > 0)
        times[chosen] += gets_more[: len(chosen)]
        gets_more = gets_more[len(chosen) :]
        yield times


def lowered(
    batches: Iterable[tuple[Array, Array]], counts: Counts, kept: Array, seed: int
) -> Iterator[Array]:
    """Given each batch's cells and people: the new counts, or NaN in a cell that is not cut."""
    plan = counts.rows, kept.astype(np.int64), np.array(lowering_offsets(counts, seed))
    passed = np.zeros(len(kept), dtype=np.int64)
    for cells, numbers in batches:
        cut = np.flatnonzero(np.append(kept < counts.rows, False)[cells])
        cell, people = cells[cut], numbers[cut].astype(np.int64)
        running = _running(people, cell, passed)
        new = np.full(len(cells), np.nan)
        new[cut] = np.rint(lowered_count(people, running, *(each[cell] for each in plan)))
        yield new


def _running(amounts: Array, cell: Array, passed: Array) -> Array:
    """Each cell's sum up to and including each row. `passed` carries it to the next batch."""
    running = passed[cell] + pd.Series(amounts).groupby(cell).cumsum().to_numpy()
    np.add.at(passed, cell, amounts)
    return np.asarray(running)
