"""One task on one data file: the request, the summary of its answer, and the files it can write."""

from robustcvx.analysis.outputs import Outputs
from robustcvx.analysis.request import Request
from robustcvx.analysis.summary import summarize

__all__ = ["Outputs", "Request", "summarize"]
