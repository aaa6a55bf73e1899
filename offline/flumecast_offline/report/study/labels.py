"""The papers' names for what recipes choose."""

from flumecast_offline.study.pipelines import SUPPLIED

METHOD_NAMES = {"recovery": "Method 1", "epod": "Method 2", "quasi-epod": "Method 3"}
PLACEMENT_NAMES = {"qdeim": "Q-DEIM", "random": "random", "qr": "pivoted QR", "deim": "DEIM"}
BASIS_NAMES = {"pod": "POD", "elm": "ELM", "elm-gs": "ELM-GS", SUPPLIED: "supplied"}
