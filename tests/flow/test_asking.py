import asyncio
from contextlib import suppress

import pytest

from crewrt import Answer, ask
from crewrt.errors import DefinitionError, InputError
from crewrt.flow import (
    Flow,
    HumanFeedbackPending,
    and_,
    flow,
    human_feedback,
    listen,
    or_,
    router,
    start,
    step,
)
from crewrt.testing import ScriptedLLM
from tests.flow.kit import pause, resumed


class Person:
    def __init__(self, *answers):
        self.answers, self.asked = list(answers), []

    def request_feedback(self, context, flow):
        self.asked.append(context)
        if not self.answers:
            raise HumanFeedbackPending(context=context)
        return self.answers.pop(0)

    def request_input(self, message, flow, metadata=None):
        self.asked.append((message, metadata))
        return self.answers.pop(0)


def test_a_review_loop_pauses_in_each_round(stage):
    stage.script["A"] = ["v1", "v2"]
    crew = stage.crew(stage.task("A", "Notes: {notes}"))

    @flow
    async def article():
        draft = await crew.akickoff({"notes": ""})
        while not (review := await ask("Publish?", draft)).approved:
            draft = await crew.akickoff({"notes": review.text})
        return draft.raw, review.text

    (first,) = pause(article)
    assert pause(article) == [first] and (first.message, first.output) == ("Publish?", "v1")
    assert asyncio.run(article.run_store.runs())[0].status == "paused"
    (second,) = pause(article, answers={first.id: "shorter"})
    assert second.output == "v2" and "Notes: shorter" in stage.prompt("A")
    assert article.kickoff(run_id="r", answers={second.id: Answer(True, "good")}) == ("v2", "good")
    assert stage.count("A") == 2


def test_an_approval_is_for_exactly_what_was_shown():
    order = {"amount": 1}
    main = flow(lambda: ask("Pay?", order).approved)
    (question,) = pause(main)
    order["amount"] = 1000
    assert "1000" in pause(main, answers={question.id: True})[0].output


@pytest.mark.parametrize("grouped", [False, True])
def test_branches_ask_all_their_questions_at_once_and_the_rest_go_on(stage, ran, grouped):
    note, reviewed = step(lambda name: ran.append(name)), stage.crew(stage.task("A", human_input=True))

    async def branch(name):
        await note(name)
        return (await ask(name)).approved and await note(name.upper())

    async def busy():
        await note("x"), await note("y")

    @flow
    async def main():
        branches = [branch("a"), branch("b"), reviewed.akickoff(), busy()]
        if not grouped:
            return len(await asyncio.gather(*branches))
        async with asyncio.TaskGroup() as group:
            return len([group.create_task(each) for each in branches])

    ids = {question.message: question.id for question in pause(main)}
    assert ids.keys() == {"a", "b", None} and sorted(ran) == ["a", "b", "x", "y"]
    assert len(pause(main, answers={ids["a"]: True})) == 2 and ran[4:] == ["A"]
    assert main.kickoff(run_id="r", answers={ids["b"]: True, ids[None]: True}) == 4 and ran[4:] == ["A", "B"]


@pytest.mark.parametrize("within", ["flow", "step", "nested flow"])
@pytest.mark.parametrize("goes_on", [False, True])
def test_a_pause_cannot_be_swallowed(ran, within, goes_on):
    def asking():
        return ask("Well?").approved

    work = {"flow": asking, "step": step(asking, retries=2), "nested flow": flow(asking)}[within]
    publish = step(lambda: ran.append("publish"))

    @flow
    def main():
        approved = "swallowed"
        with suppress(Exception):
            approved = work()
        if goes_on:
            publish()
        return approved

    (question,) = pause(main)
    assert ran == [] and main.kickoff(run_id="r", answers={question.id: False}) is False


def test_ask_needs_a_run():
    with pytest.raises(DefinitionError, match="kicked off"):
        ask("Well?")


def reviewing(person, **options):
    class Review(Flow):
        @start()
        def begin(self):
            self.state["round"] = 0

        @human_feedback(message="Well?", emit=["approved", "again"], provider=person, **options)
        @listen(or_(begin, "again"))
        def draft(self):
            self.state["round"] += 1
            return f"v{self.state['round']}"

        @listen("approved")
        def publish(self, result):
            return result.output, [each.feedback for each in self.human_feedback_history]

    return Review


def test_feedback_that_is_put_off_resumes_by_id_in_each_round():
    review = reviewing(Person())
    flow_id = review().kickoff().context.flow_id
    waiting = review.from_pending(flow_id)
    assert (waiting.pending_feedback.method_output, waiting.flow_id, waiting.state["round"]) == ("v1", flow_id, 1)
    assert waiting.resume("again").context.method_output == "v2"
    finished = review.from_pending(flow_id)
    assert finished.resume("Approved!") == ("v2", ["again", "Approved!"])
    for again in (lambda: finished.resume("again"), lambda: review.from_pending(flow_id)):
        with pytest.raises(InputError, match="feedback"):
            again()


def test_blank_feedback_is_never_taken_for_the_first_label():
    assert reviewing(Person("", " ", "approved"))().kickoff() == ("v1", ["approved"])
    assert reviewing(Person("", "approved"), default_outcome="again")().kickoff() == ("v2", ["", "approved"])
    with pytest.raises(DefinitionError, match="default_outcome"):
        reviewing(Person("", "", ""))().kickoff()


def test_one_model_call_makes_a_label_of_other_words():
    llm = ScriptedLLM('{"outcome": "approved"}')
    main = reviewing(Person("Ship it"), llm=llm)()
    assert main.kickoff() == ("v1", ["Ship it"]) and main.usage_metrics.successful_requests == len(llm.requests) == 1


def test_with_no_provider_feedback_is_a_question_of_the_run():
    review = reviewing(None)
    (question,) = pause(review)
    assert review().kickoff(run_id="r", answers={question.id: "approved"}) == ("v1", ["approved"])


def test_a_pause_keeps_a_half_met_and_and_a_router_after_it_gives_its_own_label(ran):
    class Join(Flow):
        @start()
        def price(self):
            ran.append("price")

        @start()
        @human_feedback(message="Well?", provider=Person(), metadata={"to": "ann"})
        def draft(self):
            return "text"

        @router(and_(price, draft))
        def decide(self):
            return "go"

        @listen("go")
        def publish(self, label):
            return label, self.last_human_feedback.metadata

    assert Join.from_pending(Join().kickoff().context.flow_id).resume("fine") == ("go", {"to": "ann"})
    assert ran == ["price"]


def test_a_methods_ask_is_not_put_again_on_resume(ran):
    person = Person("tides")

    class Asking(Flow):
        input_provider = person

        @start()
        def begin(self):
            topic = self.ask("Topic?", metadata={"to": "ann"})
            ran.fail_once()
            return topic, self.ask("More?")  # the provider has no answer left, and raises

    assert resumed(Asking) == ("tides", None) and person.asked == [("Topic?", {"to": "ann"}), ("More?", None)]


def test_a_methods_ask_gives_none_after_its_timeout_and_pauses_with_nobody_to_ask():
    class Absent:
        async def request_input(self, message, flow, metadata=None):
            await asyncio.Event().wait()

    class Asking(Flow):
        @start()
        async def begin(self):
            return await self.ask("Topic?", timeout=self.state.get("timeout"))

    assert Asking(input_provider=Absent()).kickoff({"timeout": 0.01}) is None
    (question,) = pause(Asking)
    assert Asking().kickoff(run_id="r", answers={question.id: "No."}) == "No."
