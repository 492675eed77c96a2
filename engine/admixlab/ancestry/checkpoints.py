"""Saving a long fit as it goes, so that it can be resumed with the same result."""

import json
import logging
import time
import zlib
from pathlib import Path

import numpy as np

from admixlab import __version__
from admixlab.ancestry.mcmc.history import History
from admixlab.ancestry.preparation import Subject
from admixlab.core.evidence import MarkerEvidence
from admixlab.core.inference import Chains
from admixlab.core.settings.infer import InferSettings
from admixlab.runtime import netcdf, records
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.interrupts import uninterrupted
from admixlab.runtime.outputs import FilePath

log = logging.getLogger(__name__)

SECONDS_BETWEEN = 20.0
REST = 30  # and at least this many times as long as saving took


class Checkpoints:
    def __init__(self, path: FilePath, subject: Subject, settings: InferSettings) -> None:
        self.path, self._subject, self._settings = Path(path), subject, settings
        self._due = time.monotonic() + SECONDS_BETWEEN

    def save_if_due(self, history: History) -> None:
        if time.monotonic() >= self._due:
            self.save(history)

    @uninterrupted()
    def save(self, history: History) -> None:
        started = time.monotonic()
        chains = history.stored(self._subject.ancestries, self._subject.sampled_ids)
        try:
            records.save(chains, self.path, {}, fingerprint=self._fingerprint())
        except InputError as error:
            # There may be room again by the end, so the fit is worth more than its checkpoint.
            log.warning("%s The fit goes on without this checkpoint.", error)
        finished = time.monotonic()
        self._due = finished + max(SECONDS_BETWEEN, REST * (finished - started))

    def load(self) -> History | None:
        if not self.path.exists():
            log.info("There is no checkpoint %s, so the fit starts from the beginning.", self.path)
            return None
        file = netcdf.File(self.path, "checkpoint", "checkpoint", "Delete it, and start again.")
        with file.reading():
            if file.root.attrs["fingerprint"] != self._fingerprint():
                cause = f"{self.path} was made from other data or settings, or by another version."
                raise InputError([f"{cause} Give the same ones, or leave out ", Setting("resume"), "."])
            history = History.restore(records.read(file, Chains))
        log.info("Resuming from iteration %d.", history.done)
        return history

    def _fingerprint(self) -> int:
        evidence = self._subject.evidence
        arrays = [evidence.loci["cm"].to_numpy(), evidence.x_ploidy]
        arrays += (
            [evidence.genotypes, evidence.reference_counts]
            if isinstance(evidence, MarkerEvidence)
            else [evidence.codes]
        )
        text = json.dumps([__version__, self._settings.as_dict(), list(self._subject.cohort.index)])
        checksum = zlib.crc32(text.encode())
        for array in arrays:
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum
