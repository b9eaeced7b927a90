"""Flows: branches, loops and waits for people that survive a crash, as plain functions or as CrewAI's classes."""

from crewrt.flow.asking import ask
from crewrt.flow.classes.base import Flow
from crewrt.flow.classes.feedback import (
    HumanFeedbackPending,
    HumanFeedbackProvider,
    HumanFeedbackResult,
    InputProvider,
    PendingFeedbackContext,
    flow_config,
)
from crewrt.flow.classes.persistence import FlowPersistence, SQLiteFlowPersistence
from crewrt.flow.classes.state import FlowState
from crewrt.flow.classes.wiring import and_, human_feedback, listen, or_, persist, router, start
from crewrt.flow.functions import FunctionFlow, flow
from crewrt.flow.steps import step

__all__ = [
    "Flow",
    "FlowPersistence",
    "FlowState",
    "FunctionFlow",
    "HumanFeedbackPending",
    "HumanFeedbackProvider",
    "HumanFeedbackResult",
    "InputProvider",
    "PendingFeedbackContext",
    "SQLiteFlowPersistence",
    "and_",
    "ask",
    "flow",
    "flow_config",
    "human_feedback",
    "listen",
    "or_",
    "persist",
    "router",
    "start",
    "step",
]
