"""A report's place on disk: the page, its tables, and its NetCDF file among them."""

from pathlib import Path

from flumecast.analysis.formats.classic_netcdf import as_netcdf
from flumecast.analysis.netcdf import claim_netcdf, marker_attributes
from flumecast.analysis.pages.contents import Report, ReportKind
from flumecast.analysis.pages.page import ReportFiles
from flumecast.analysis.report import tables
from flumecast.analysis.report.findings import find
from flumecast.analysis.report.request import ReportRequest
from flumecast.analysis.report.sections import analysis_report
from flumecast.analysis.sequence.selection import Selection
from flumecast.outputs.guard import OutputGuard

KIND = ReportKind("flumecast analyse", tables.NAMES)


class AnalysisFiles:
    """NAME.html, NAME.tables and NAME.nc, or all within a folder. A place that may not be written is refused here."""

    def __init__(self, output: Path, guard: OutputGuard) -> None:
        self._files = ReportFiles(output, KIND)
        self._files.require_allowed(guard)
        self.page = self._files.page
        self.tables = self._files.tables
        self.netcdf = self.page.with_suffix(".nc")
        self._attributes = claim_netcdf(self.netcdf, KIND.command, guard)

    def write(self, selection: Selection, against: Selection | None, request: ReportRequest) -> Report:
        """Work it all out, and write it."""
        found = find(selection, against, request)
        report = analysis_report(found)
        attributes = self._attributes | marker_attributes(selection.source.markers())
        self._files.write(report, {self.netcdf: as_netcdf(found.labelled(), attributes)})
        return report
