--
-- PostgreSQL database dump
--


-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: crewrt; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA crewrt;


--
-- Name: crewrt_memory; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA crewrt_memory;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: entries; Type: TABLE; Schema: crewrt; Owner: -
--

CREATE TABLE crewrt.entries (
    run bigint NOT NULL,
    place text NOT NULL,
    data bytea NOT NULL
);


--
-- Name: owners; Type: TABLE; Schema: crewrt; Owner: -
--

CREATE TABLE crewrt.owners (
    name text NOT NULL,
    expires timestamp with time zone NOT NULL,
    serial bigint NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: crewrt; Owner: -
--

CREATE TABLE crewrt.runs (
    number bigint NOT NULL,
    id text NOT NULL,
    crew text NOT NULL,
    scope text,
    status text NOT NULL,
    created double precision NOT NULL,
    updated double precision NOT NULL,
    owner text,
    fence bigint NOT NULL
);


--
-- Name: runs_number_seq; Type: SEQUENCE; Schema: crewrt; Owner: -
--

ALTER TABLE crewrt.runs ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME crewrt.runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: version; Type: TABLE; Schema: crewrt; Owner: -
--

CREATE TABLE crewrt.version (
    number integer NOT NULL
);


--
-- Name: entries; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.entries (
    head bigint NOT NULL,
    tail bigint NOT NULL,
    shelf bigint NOT NULL,
    id text NOT NULL,
    size bigint NOT NULL,
    about text NOT NULL,
    origin text NOT NULL,
    details text NOT NULL,
    importance double precision NOT NULL,
    created double precision NOT NULL
);


--
-- Name: owners; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.owners (
    name text NOT NULL,
    expires timestamp with time zone NOT NULL,
    serial bigint NOT NULL
);


--
-- Name: passages; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.passages (
    id bigint NOT NULL,
    entry bigint NOT NULL,
    repeated integer NOT NULL,
    text text NOT NULL,
    terms text NOT NULL
);


--
-- Name: shelves; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.shelves (
    id bigint NOT NULL,
    kind text NOT NULL,
    scope text NOT NULL,
    crew text NOT NULL,
    name text NOT NULL,
    stamp text NOT NULL,
    used bigint NOT NULL
);


--
-- Name: shelves_id_seq; Type: SEQUENCE; Schema: crewrt_memory; Owner: -
--

ALTER TABLE crewrt_memory.shelves ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME crewrt_memory.shelves_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: spaces; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.spaces (
    id bigint NOT NULL,
    name text NOT NULL,
    probe text NOT NULL
);


--
-- Name: spaces_id_seq; Type: SEQUENCE; Schema: crewrt_memory; Owner: -
--

ALTER TABLE crewrt_memory.spaces ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME crewrt_memory.spaces_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: vectors; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.vectors (
    passage bigint NOT NULL,
    space bigint NOT NULL,
    vector real[] NOT NULL
);


--
-- Name: version; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.version (
    number integer NOT NULL
);


--
-- Name: words; Type: TABLE; Schema: crewrt_memory; Owner: -
--

CREATE TABLE crewrt_memory.words (
    term text NOT NULL COLLATE pg_catalog."C",
    passage bigint NOT NULL
);


--
-- Data for Name: entries; Type: TABLE DATA; Schema: crewrt; Owner: -
--

INSERT INTO crewrt.entries VALUES
	(1, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(1, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.2702384}'),
	(1, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(1, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.2704377,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(1, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.2722652,"end":1798804014.272463}'),
	(1, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804014.2725422}'),
	(1, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.2725844,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(1, 'B/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":26,"prompt_tokens":21,"completion_tokens":5,"successful_requests":1},"calls":[["old-B-0-0","look","{\\"what\\":\\"first\\"}"]],"task":"B","agent":"Worker B","start":1798804014.2741039,"end":1798804014.2742372}'),
	(1, 'B/0/0/0', '{"kind":"tool","tool":"look","start":1798804014.2743258,"ran":true,"end":1798804014.275866,"text":"look did first"}'),
	(1, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804014.277326}'),
	(2, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(2, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.2873456}'),
	(2, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(2, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.2874782,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":1}'),
	(2, 'A/0/0', '{"kind":"reply","text":"rude 1","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.2886968,"end":1798804014.288791}'),
	(2, 'A/0/verdict', '{"kind":"verdict","by":"guardrail","guardrail":"polite","reason":"be polite"}'),
	(2, 'A/1/0', '{"kind":"reply","text":"rude 2","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":36,"prompt_tokens":34,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.2912986,"end":1798804014.291379}'),
	(2, 'A/1/verdict', '{"kind":"verdict","by":"guardrail","guardrail":"polite","reason":"be polite"}'),
	(2, '/error', '{"kind":"error","type":"GuardrailError","message":"Task ''A'' was rejected on every attempt. Resume the run for more, after editing the task if need be.\\n1. be polite\\n2. be polite","task":"A","at":1798804014.2932227}'),
	(3, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(3, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.300877}'),
	(3, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(3, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3010104,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(3, 'A/0/0', '{"kind":"reply","text":"","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":18,"prompt_tokens":17,"completion_tokens":1,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.3024766,"end":1798804014.3025904}'),
	(3, 'A/0/1', '{"kind":"reply","text":"I will not.","finish":"refusal","provider":"","model":"scripted","usage":{"total_tokens":20,"prompt_tokens":17,"completion_tokens":3,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.3036504,"end":1798804014.3037279}'),
	(3, '/error', '{"kind":"error","type":"RefusalError","message":"scripted declined to answer: I will not.","task":"A","at":1798804014.3037865}'),
	(4, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(4, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.311416}'),
	(4, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(4, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3116589,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(4, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.3135061,"end":1798804014.31361}'),
	(4, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804014.3136876}'),
	(4, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3137271,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(4, 'B/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804014.3151288,"end":1798804014.315204}'),
	(4, 'B/output', '{"kind":"output","text":"out-B","attempt":0,"at":1798804014.3152533}'),
	(4, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.315282,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(4, '/error', '{"kind":"error","type":"BudgetExceededError","message":"The run has reached its budget of requests=2, having spent 2. Raise the crew''s budget and resume the run.","task":"C","at":1798804014.3168175}'),
	(5, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(5, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.3237886}'),
	(5, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(5, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3239455,"description":"Do <A>. ","expected_output":"Text","role":"Worker","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(5, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","task":"A","agent":"Worker","start":1798804014.326037,"end":1798804014.326133,"estimate":{"prompt_tokens":17,"completion_tokens":2,"total_tokens":19}}'),
	(5, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804014.3261993}'),
	(5, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3262262,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(5, '/error', '{"kind":"error","type":"BudgetExceededError","message":"The run has reached its budget of tokens=5, having spent 19. Raise the crew''s budget and resume the run.","task":"B","at":1798804014.327342}'),
	(6, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(6, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.3329942}'),
	(6, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(6, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3331096,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(6, 'A/0/0', '{"kind":"reply","text":"The secret is out. The secret is out. The secret is out. The secret is out. The secret is out. ","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":41,"prompt_tokens":17,"completion_tokens":24,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.3343298,"end":1798804014.334424,"unhooked":true}'),
	(6, '/error', '{"kind":"error","type":"HookError","message":"The POST_MODEL_CALL hook call raised RuntimeError: redact is broken","task":"A","at":1798804014.3359003}'),
	(7, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(7, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.342067}'),
	(7, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(7, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3421848,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(7, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":17,"completion_tokens":6,"successful_requests":1},"calls":[["old-A-0-0","look","{\\"what\\":\\"the secret\\"}"]],"task":"A","agent":"Worker A","start":1798804014.34343,"end":1798804014.343544}'),
	(7, 'A/0/0/0', '{"kind":"tool","tool":"look","start":1798804014.3436172,"ran":true,"end":1798804014.3449326,"text":"look did the secret","unhooked":true}'),
	(7, '/error', '{"kind":"error","type":"HookError","message":"The POST_TOOL_CALL hook call raised RuntimeError: redact is broken","task":"A","at":1798804014.3464453}'),
	(8, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(8, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.3524525}'),
	(8, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(8, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3525832,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(8, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.3539202,"end":1798804014.354022}'),
	(8, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804014.3540893}'),
	(8, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3541195,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(8, '/error', '{"kind":"error","type":"CancelledError","message":"Cancelled","task":null,"at":1798804014.3555768}'),
	(9, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(9, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.3618875}'),
	(9, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.3620121,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(9, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":18,"prompt_tokens":17,"completion_tokens":1,"successful_requests":1},"calls":[["old-A-0-0","pay","{}"]],"task":"A","agent":"Worker A","start":1798804014.3634105,"end":1798804014.3635304}'),
	(9, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(9, 'A/0/0/0', '{"kind":"tool","tool":"pay","start":1798804014.3635974,"ran":true,"text":"The outcome is unknown: the run was interrupted during this call, which may or may not have taken effect. Do not simply repeat it. Check, or say that it is unknown.","failed":"unknown","end":1798804014.368213}'),
	(9, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804014.3697755}'),
	(11, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(11, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804014.8725138}'),
	(11, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(11, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.8727267,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(11, 'A/0/0', '{"kind":"reply","text":"A text that is long enough to be stored once, and referred to from every other place that has it.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":42,"prompt_tokens":17,"completion_tokens":25,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804014.874411,"end":1798804014.8752348}'),
	(11, 'A/output', '{"kind":"output","attempt":0,"at":1798804014.8761666,"text_at":"A/0/0"}'),
	(11, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804014.8762212,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(11, 'B/0/0', '{"kind":"reply","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":76,"prompt_tokens":44,"completion_tokens":32,"successful_requests":1},"calls":[["old-B-0-0","look","{\\"what\\":\\"up\\"}"],["old-B-0-1","look","{\\"what\\":\\"down\\"}"]],"task":"B","agent":"Worker B","start":1798804014.877562,"end":1798804014.8777015,"text_at":"A/0/0"}'),
	(11, 'B/0/0/0', '{"kind":"tool","tool":"look","start":1798804014.8781474,"ran":true,"end":1798804014.8800888,"text":"look did up"}'),
	(11, 'B/0/0/1', '{"kind":"tool","tool":"look","start":1798804014.878217,"ran":true,"end":1798804014.8806858,"text":"look did down"}'),
	(12, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(12, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804015.3581507}'),
	(12, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(12, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804015.358342,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(12, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","charge","{\\"what\\":\\"5\\"}"]],"task":"A","agent":"Worker A","start":1798804015.3599648,"end":1798804015.3607922}'),
	(12, 'A/0/0/0', '{"kind":"tool","tool":"charge","start":1798804015.3609505,"ran":true}'),
	(13, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(13, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804015.8241677}'),
	(13, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(13, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804015.8243504,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(13, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","send","{\\"what\\":\\"mail\\"}"]],"task":"A","agent":"Worker A","start":1798804015.8259761,"end":1798804015.8268204}'),
	(13, 'A/0/0/0', '{"kind":"tool","tool":"send","start":1798804015.8269658,"ran":true}'),
	(14, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(14, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.2938266}'),
	(14, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(14, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.300546,"description":"Do <A>. ","expected_output":"Text","role":"Lead","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(14, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":31,"prompt_tokens":16,"completion_tokens":15,"successful_requests":1},"calls":[["old-A-0-0","delegate_work_to_coworker","{\\"task\\":\\"Do <W>\\",\\"coworker\\":\\"Helper\\",\\"context\\":\\"Be quick.\\"}"]],"task":"A","agent":"Lead","start":1798804016.3046498,"end":1798804016.320214}'),
	(14, 'A/0/0/0', '{"kind":"tool","tool":"delegate_work_to_coworker","start":1798804016.320408,"ran":true}'),
	(14, 'A/0/0/0/start', '{"kind":"delegation","notes":[],"system":true,"at":1798804016.3222597,"filled":{"role":"Helper","goal":"Help","backstory":"Careful","description":"","expected_output":""}}'),
	(14, 'A/0/0/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":20,"prompt_tokens":16,"completion_tokens":4,"successful_requests":1},"calls":[["old-W-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"A","agent":"Helper","start":1798804016.3233137,"end":1798804016.3234386}'),
	(14, 'A/0/0/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.3235223,"ran":true,"end":1798804016.3251836,"text":"look did up"}'),
	(15, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(15, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.33503}'),
	(15, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(15, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.3351762,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":2}'),
	(15, 'A/0/0', '{"kind":"reply","text":"Dear Sir or Madam, thank you. thank you. thank you. thank you. thank you. thank you. thank you. thank you. ","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":44,"prompt_tokens":17,"completion_tokens":27,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.3363245,"end":1798804016.3364284}'),
	(15, 'A/0/verdict', '{"kind":"verdict","checks":2,"text":"Dear Sir or Madam, thank you. thank you. thank you. thank you. thank you. thank you. thank you. thank you. Ann"}'),
	(15, '/question/e829c35b983b', '{"kind":"question","about":"A/0","question":{"id":"e829c35b983b","kind":"output","run_id":"paused_on_output","task_id":"A","agent_role":"Worker A","output":null,"tool_name":null,"arguments":null},"text":"Dear Sir or Madam, thank you. thank you. thank you. thank you. thank you. thank you. thank you. thank you. Ann","start":1798804016.338146}'),
	(15, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (e829c35b983b: approve the output of task ''A''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.3396091}'),
	(16, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(16, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.345695}'),
	(16, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(16, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.3458157,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":1}'),
	(16, 'A/0/0', '{"kind":"reply","text":"Dear Sir or Madam, thank you. thank you. thank you. thank you. thank you. thank you. thank you. thank you. ","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":44,"prompt_tokens":17,"completion_tokens":27,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.3469598,"end":1798804016.3470576}'),
	(16, 'A/0/verdict', '{"kind":"verdict","checks":1,"text_at":"A/0/0"}'),
	(16, '/question/e38e58eeb347', '{"kind":"question","about":"A/0","question":{"id":"e38e58eeb347","kind":"output","run_id":"paused_on_output_then_refused","task_id":"A","agent_role":"Worker A","output":null,"tool_name":null,"arguments":null},"start":1798804016.3471637,"text_at":"A/0/0"}'),
	(16, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (e38e58eeb347: approve the output of task ''A''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.3485227}'),
	(17, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(17, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.3544462}'),
	(17, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(17, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.3545702,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(17, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","pay","{\\"what\\":\\"Ann\\"}"]],"task":"A","agent":"Worker A","start":1798804016.3556936,"end":1798804016.3558123}'),
	(17, '/question/9e994dfcdb11', '{"kind":"question","about":"A/0/0/0","question":{"id":"9e994dfcdb11","kind":"tool","run_id":"paused_on_tool","task_id":"A","agent_role":"Worker A","output":null,"tool_name":"pay","arguments":{"what":"Ann"}},"text":null,"start":1798804016.3559387}'),
	(17, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (9e994dfcdb11: approve a call of pay in task ''A''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.3573368}'),
	(18, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(18, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.3633413}'),
	(18, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(18, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.3634582,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(18, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","pay","{\\"what\\":\\"Ann\\"}"]],"task":"A","agent":"Worker A","start":1798804016.364589,"end":1798804016.3646936}'),
	(18, '/question/67b5094290e0', '{"kind":"question","about":"A/0/0/0","question":{"id":"67b5094290e0","kind":"tool","run_id":"paused_on_tool_then_refused","task_id":"A","agent_role":"Worker A","output":null,"tool_name":"pay","arguments":{"what":"Ann"}},"text":null,"start":1798804016.3648057}'),
	(18, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (67b5094290e0: approve a call of pay in task ''A''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.3662477}'),
	(19, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(19, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.372306}'),
	(19, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(19, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.372475,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(19, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":31,"prompt_tokens":17,"completion_tokens":14,"successful_requests":1},"calls":[["old-A-0-0","pay","{\\"what\\":\\"Ann\\"}"],["old-A-0-1","pay","{\\"what\\":\\"Bob\\"}"],["old-A-0-2","pay","{\\"what\\":\\"Cy\\"}"],["old-A-0-3","pay","{\\"what\\":\\"Dan\\"}"]],"task":"A","agent":"Worker A","start":1798804016.3735862,"end":1798804016.373698}'),
	(71, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(19, '/question/2d88a733f259', '{"kind":"question","about":"A/0/0/3","question":{"id":"2d88a733f259","kind":"tool","run_id":"paused_on_one_call_of_four","task_id":"A","agent_role":"Worker A","output":null,"tool_name":"pay","arguments":{"what":"Dan"}},"text":null,"start":1798804016.3741984}'),
	(19, '/question/fa60be946f96', '{"kind":"question","about":"A/0/0/0","question":{"id":"fa60be946f96","kind":"tool","run_id":"paused_on_one_call_of_four","task_id":"A","agent_role":"Worker A","output":null,"tool_name":"pay","arguments":{"what":"Ann"}},"text":null,"start":1798804016.373975,"answer":true,"end":1798804016.3757687}'),
	(19, '/question/cfd800c43e56', '{"kind":"question","about":"A/0/0/1","question":{"id":"cfd800c43e56","kind":"tool","run_id":"paused_on_one_call_of_four","task_id":"A","agent_role":"Worker A","output":null,"tool_name":"pay","arguments":{"what":"Bob"}},"text":null,"start":1798804016.3740802,"answer":false,"end":1798804016.376965}'),
	(19, 'A/0/0/1', '{"kind":"tool","tool":"pay","start":1798804016.3740299,"ran":false,"failed":true,"end":1798804016.376987,"text":"Error: A person did not approve this call, so it was not made. No reason was given."}'),
	(19, '/question/515d14b4a545', '{"kind":"question","about":"A/0/0/2","question":{"id":"515d14b4a545","kind":"tool","run_id":"paused_on_one_call_of_four","task_id":"A","agent_role":"Worker A","output":null,"tool_name":"pay","arguments":{"what":"Cy"}},"text":null,"start":1798804016.3741431,"answer":"Cy was paid already.","end":1798804016.3782437}'),
	(19, 'A/0/0/2', '{"kind":"tool","tool":"pay","start":1798804016.374102,"ran":false,"failed":true,"end":1798804016.3782604,"text":"Error: A person did not approve this call, so it was not made. Cy was paid already."}'),
	(19, 'A/0/0/0', '{"kind":"tool","tool":"pay","start":1798804016.375781,"ran":true,"end":1798804016.3806078,"text":"pay did Ann"}'),
	(19, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (2d88a733f259: approve a call of pay in task ''A''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.3816473}'),
	(20, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(20, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.3878648}'),
	(20, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(20, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.3879972,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":1}'),
	(20, 'A/0/0', '{"kind":"reply","text":"draft 1","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.3892071,"end":1798804016.3892984}'),
	(20, '/question/bf8e66bd3ace', '{"kind":"question","about":"A/0","question":{"id":"bf8e66bd3ace","kind":"output","run_id":"answered_and_refused","task_id":"A","agent_role":"Worker A","output":null,"tool_name":null,"arguments":null},"text":"draft 1","start":1798804016.3894377,"answer":"Say more.","end":1798804016.3907397}'),
	(20, 'A/0/verdict', '{"kind":"verdict","by":"person","reason":"Say more."}'),
	(20, 'A/1/0', '{"kind":"reply","text":"draft 2","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":36,"prompt_tokens":34,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.391714,"end":1798804016.3917885}'),
	(20, '/question/4fd23a4e1fd9', '{"kind":"question","about":"A/1","question":{"id":"4fd23a4e1fd9","kind":"output","run_id":"answered_and_refused","task_id":"A","agent_role":"Worker A","output":null,"tool_name":null,"arguments":null},"text":"draft 2","start":1798804016.391866,"answer":false,"end":1798804016.3931036}'),
	(20, 'A/1/verdict', '{"kind":"verdict","by":"person","reason":"No reason was given."}'),
	(20, 'A/2/0', '{"kind":"reply","text":"draft 3","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":56,"prompt_tokens":54,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.394202,"end":1798804016.3942745}'),
	(20, 'A/2/verdict', '{"kind":"verdict","checks":1,"text":"draft 3"}'),
	(20, '/question/68e39245e7c2', '{"kind":"question","about":"A/2","question":{"id":"68e39245e7c2","kind":"output","run_id":"answered_and_refused","task_id":"A","agent_role":"Worker A","output":null,"tool_name":null,"arguments":null},"text":"draft 3","start":1798804016.3943503,"answer":true,"end":1798804016.3956294}'),
	(20, 'A/output', '{"kind":"output","text":"draft 3","attempt":2,"at":1798804016.3956454}'),
	(20, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.3956954,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(20, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.3971448}'),
	(21, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(21, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4037533}'),
	(21, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4038653,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":1}'),
	(21, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.4050014,"end":1798804016.4050822}'),
	(21, 'A/0/verdict', '{"kind":"verdict","checks":1,"text":"out-A"}'),
	(21, '/question/e62a2ab34d23', '{"kind":"question","about":"A/0","question":{"id":"e62a2ab34d23","kind":"output","run_id":"answered_and_not_yet_accepted","task_id":"A","agent_role":"Worker A","output":null,"tool_name":null,"arguments":null},"text":"out-A","start":1798804016.4051697,"answer":true,"end":1798804016.4097683}'),
	(21, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(21, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":null,"at":1798804016.4112518}'),
	(22, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(22, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4172778}'),
	(22, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(22, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4174602,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(22, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":22,"prompt_tokens":17,"completion_tokens":5,"successful_requests":1},"calls":[["old-A-0-0","consult","{\\"what\\":\\"lawyer\\"}"]],"task":"A","agent":"Worker A","start":1798804016.4186347,"end":1798804016.4187343}'),
	(22, 'A/0/0/0', '{"kind":"tool","tool":"consult","start":1798804016.4188015,"ran":true}'),
	(23, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(23, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4215097}'),
	(23, '/tasks', '{"kind":"tasks","tasks":[{"id":"I","place":"I"},{"id":"J","place":"J"}]}'),
	(23, 'I/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4216073,"description":"Do <I>. ","expected_output":"Text","role":"Worker I","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":1}'),
	(23, 'I/0/0', '{"kind":"reply","text":"out-I","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"I","agent":"Worker I","start":1798804016.422772,"end":1798804016.422847}'),
	(23, 'I/0/verdict', '{"kind":"verdict","checks":1,"text":"out-I"}'),
	(23, '/question/d2ec8460bc8b', '{"kind":"question","about":"I/0","question":{"id":"d2ec8460bc8b","kind":"output","run_id":"78533a1a83d7a81b786af6543a9f60b6","task_id":"I","agent_role":"Worker I","output":null,"tool_name":null,"arguments":null},"text":"out-I","start":1798804016.4229374}'),
	(23, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (d2ec8460bc8b: approve the output of task ''I''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.4242966}'),
	(22, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (d2ec8460bc8b: approve the output of task ''I''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.4255214}'),
	(24, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(24, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.432197}'),
	(24, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(24, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4323287,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(24, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","look","{\\"what\\":\\"old\\"}"]],"task":"A","agent":"Worker A","start":1798804016.4336255,"end":1798804016.4337485}'),
	(24, 'A/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.4338796,"ran":true,"end":1798804016.43535,"text":"old: A text that is long enough to be stored once, and referred to from every other place that has it.","cache_key":"5e637a13e6d21d68"}'),
	(24, 'A/0/1', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":50,"prompt_tokens":46,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-1-0","look","{\\"what\\":\\"old\\"}"]],"task":"A","agent":"Worker A","start":1798804016.4363894,"end":1798804016.436503}'),
	(24, 'A/0/1/0', '{"kind":"tool","tool":"look","start":1798804016.436536,"ran":false,"end":1798804016.4366033,"text_at":"A/0/0/0"}'),
	(24, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804016.4380326}'),
	(25, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(25, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4445126}'),
	(25, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(25, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4446402,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(25, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":24,"prompt_tokens":17,"completion_tokens":7,"successful_requests":1},"calls":[["old-A-0-0","missing","{}"],["old-A-0-1","look","{not json"],["old-A-0-2","look","{\\"what\\":\\"up\\"}"]],"task":"A","agent":"Worker A","start":1798804016.4458961,"end":1798804016.4460225}'),
	(25, 'A/0/0/0', '{"kind":"tool","tool":"missing","start":1798804016.4462154,"ran":false,"failed":true,"end":1798804016.4462268,"text":"Error: There is no tool ''missing''. The tools are: look."}'),
	(25, 'A/0/0/1', '{"kind":"tool","tool":"look","start":1798804016.446284,"ran":false,"failed":true,"end":1798804016.446316,"text":"Error: Invalid arguments: they must be one valid JSON object. This tool takes: what."}'),
	(25, 'A/0/0/2', '{"kind":"tool","tool":"look","start":1798804016.4463747,"ran":true,"failed":true,"end":1798804016.4488292,"text":"Error: ZeroDivisionError: division by zero"}'),
	(25, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804016.4503307}'),
	(26, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(26, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4565823}'),
	(26, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(26, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.456737,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(26, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","fetch","{\\"what\\":\\"a\\"}"]],"task":"A","agent":"Worker A","start":1798804016.4579458,"end":1798804016.4580674}'),
	(26, 'A/0/0/0', '{"kind":"tool","tool":"fetch","start":1798804016.4581432,"ran":true,"answer":true,"end":1798804016.4594314,"text":"a: A text that is long enough to be stored once, and referred to from every other place that has it."}'),
	(26, 'A/output', '{"kind":"output","attempt":0,"at":1798804016.4604678,"text_at":"A/0/0/0"}'),
	(26, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4605076,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":1}'),
	(26, 'B/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":49,"prompt_tokens":45,"completion_tokens":4,"successful_requests":1},"calls":[["old-B-0-0","fetch","{\\"what\\":\\"b\\"}"]],"task":"B","agent":"Worker B","start":1798804016.4615595,"end":1798804016.4616709}'),
	(26, 'B/0/0/0', '{"kind":"tool","tool":"fetch","start":1798804016.4617395,"ran":true,"answer":true,"end":1798804016.463246,"text":"b: A text that is long enough to be stored once, and referred to from every other place that has it."}'),
	(26, '/error', '{"kind":"error","type":"RuntimeError","message":"check is broken","task":"B","at":1798804016.464568}'),
	(27, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(27, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4714556}'),
	(27, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(27, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.471586,"description":"Do <A>. ","expected_output":"Text","role":"Worker","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(27, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"calls":[["old-A-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"A","agent":"Worker","start":1798804016.4728363,"end":1798804016.472961}'),
	(27, 'A/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.473033,"ran":true,"end":1798804016.4746149,"text":"look did up"}'),
	(27, 'A/0/1', '{"kind":"reply","text":"My best.","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":43,"prompt_tokens":37,"completion_tokens":6,"successful_requests":1},"task":"A","agent":"Worker","start":1798804016.475698,"end":1798804016.4758403,"last_call":true}'),
	(27, 'A/output', '{"kind":"output","text":"My best.","attempt":0,"at":1798804016.4759252}'),
	(27, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4759655,"description":"Do <B>. ","expected_output":"Text","role":"Worker","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(27, 'B/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":25,"prompt_tokens":21,"completion_tokens":4,"successful_requests":1},"calls":[["old-B-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"B","agent":"Worker","start":1798804016.4771159,"end":1798804016.4772222}'),
	(27, 'B/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.4772918,"ran":true,"end":1798804016.4787185,"text":"look did up"}'),
	(27, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.4800844}'),
	(28, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(28, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4867058}'),
	(28, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(28, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4868503,"description":"Do <A>. ","expected_output":"Text","role":"Worker","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(28, 'A/0/0', '{"kind":"reply","text":"As far as","finish":"length","provider":"","model":"scripted","usage":{"total_tokens":20,"prompt_tokens":17,"completion_tokens":3,"successful_requests":1},"capped":true,"task":"A","agent":"Worker","start":1798804016.4880252,"end":1798804016.4881363}'),
	(28, 'A/output', '{"kind":"output","text":"As far as","attempt":0,"at":1798804016.4882042,"truncated":true}'),
	(28, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4882386,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(28, 'B/0/0', '{"kind":"reply","text":"The first half, ","finish":"length","provider":"","model":"scripted","usage":{"total_tokens":100,"prompt_tokens":70,"cached_prompt_tokens":20,"completion_tokens":30,"reasoning_tokens":5,"cache_creation_tokens":10,"successful_requests":1},"state":{"signature":"abc"},"task":"B","agent":"Worker B","start":1798804016.4894235,"end":1798804016.4895067}'),
	(28, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.4909818}'),
	(29, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(29, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.4974859}'),
	(29, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(29, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.4976878,"description":"Do <A>. ","expected_output":"Text","role":"Crew Manager","goal":"Get each task done by the coworkers best suited to it, check their work, and give the final answer.","backstory":"","assignee":"Helper","context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(29, 'A/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":50,"prompt_tokens":40,"completion_tokens":10,"successful_requests":1},"calls":[["old-A-0-0","delegate_work_to_coworker","{\\"task\\":\\"Do <W>\\",\\"coworker\\":\\"Helper\\"}"]],"task":"A","agent":"Crew Manager","start":1798804016.4989903,"end":1798804016.499097}'),
	(29, 'A/0/0/0/start', '{"kind":"delegation","notes":["Today is 2027-01-01."],"system":true,"at":1798804016.500298,"filled":{"role":"Helper","goal":"Help","backstory":"Careful","description":"","expected_output":""}}'),
	(29, 'A/0/0/0/0', '{"kind":"reply","text":"A text that is long enough to be stored once, and referred to from every other place that has it.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":41,"prompt_tokens":16,"completion_tokens":25,"successful_requests":1},"task":"A","agent":"Helper","start":1798804016.5013871,"end":1798804016.5014727}'),
	(29, 'A/0/0/0', '{"kind":"tool","tool":"delegate_work_to_coworker","start":1798804016.4991734,"ran":true,"end":1798804016.501509,"text_at":"A/0/0/0/0"}'),
	(29, 'A/0/1', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":90,"prompt_tokens":73,"completion_tokens":17,"successful_requests":1},"calls":[["old-A-1-0","ask_question_to_coworker","{\\"question\\":\\"Why <Q>?\\",\\"coworker\\":\\"Helper\\",\\"context\\":\\"It matters.\\"}"]],"task":"A","agent":"Crew Manager","start":1798804016.5026553,"end":1798804016.5027504}'),
	(29, 'A/0/1/0', '{"kind":"tool","tool":"ask_question_to_coworker","start":1798804016.5028217,"ran":true}'),
	(29, 'A/0/1/0/start', '{"kind":"delegation","notes":["Today is 2027-01-01."],"system":true,"at":1798804016.5038767,"filled":{"role":"Helper","goal":"Help","backstory":"Careful","description":"","expected_output":""}}'),
	(29, 'A/0/1/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":26,"prompt_tokens":22,"completion_tokens":4,"successful_requests":1},"calls":[["old-Q-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"A","agent":"Helper","start":1798804016.5049243,"end":1798804016.5050204}'),
	(29, 'A/0/1/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.505088,"ran":true,"end":1798804016.506479,"text":"look did up"}'),
	(29, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804016.5078373}'),
	(30, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(30, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.5165133}'),
	(30, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(30, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.5166569,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":2}'),
	(30, 'A/0/0', '{"kind":"reply","text":"draft 1","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5179293,"end":1798804016.518019}'),
	(30, 'A/0/judge-116a559d60ed944c/0', '{"kind":"reply","text":"{\\"valid\\": false, \\"feedback\\": \\"Add a source.\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":127,"prompt_tokens":115,"completion_tokens":12,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5193465,"end":1798804016.5194185}'),
	(30, 'A/0/verdict', '{"kind":"verdict","by":"guardrail","guardrail":"LLMGuardrail","reason":"Add a source."}'),
	(30, 'A/1/0', '{"kind":"reply","text":"draft 2","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":37,"prompt_tokens":35,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5206845,"end":1798804016.5207663}'),
	(30, 'A/1/judge-ed003e3a83acc297/0', '{"kind":"reply","text":"{\\"valid\\": true}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":119,"prompt_tokens":115,"completion_tokens":4,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5219493,"end":1798804016.522016}'),
	(30, 'A/1/judge-bac67d5577fff968/0', '{"kind":"reply","text":"Who can say?","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":141,"prompt_tokens":137,"completion_tokens":4,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5231783,"end":1798804016.5232432}'),
	(30, '/error', '{"kind":"error","type":"JudgeError","message":"The judge of task ''A'' gave no verdict: It is not valid JSON for Claims (the answer: Invalid JSON: expected value at line 1 column 1). Resume the run to ask again, or give the guardrail another llm.","task":"A","at":1798804016.5233889}'),
	(31, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(31, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.5296955}'),
	(31, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(31, '/plan-c9d2681ae5168fd4/0', '{"kind":"reply","text":"{\\"plans\\": [{\\"task\\": 1, \\"plan\\": \\"Step 1.\\"}, {\\"task\\": 2, \\"plan\\": \\"Step 2.\\"}, {\\"task\\": 3, \\"plan\\": \\"Step 3.\\"}]}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":167,"prompt_tokens":140,"completion_tokens":27,"successful_requests":1},"task":null,"agent":"Worker A","start":1798804016.5311403,"end":1798804016.5312188}'),
	(31, '/plan', '{"kind":"plan","parts":{"074792eddf0fb541":["Step 1."],"9c9a6fc7444ec445":["Step 2."],"c3b1d4bbf7b8cf6e":["Step 3."]},"whole":""}'),
	(31, 'A/start', '{"kind":"task","notes":["Plan:\\nStep 1."],"system":true,"first_attempt":0,"at":1798804016.5313478,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(31, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5326889,"end":1798804016.532776}'),
	(31, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.5328372}'),
	(31, 'B/start', '{"kind":"task","notes":["Plan:\\nStep 2."],"system":true,"first_attempt":0,"at":1798804016.5328891,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(31, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.5345316}'),
	(32, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(32, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.5407004}'),
	(32, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(32, '/plan-c9d2681ae5168fd4/0', '{"kind":"reply","text":"Take them in order.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":145,"prompt_tokens":140,"completion_tokens":5,"successful_requests":1},"task":null,"agent":"Worker A","start":1798804016.5420191,"end":1798804016.5420978}'),
	(32, '/plan', '{"kind":"plan","parts":{"074792eddf0fb541":[],"9c9a6fc7444ec445":[],"c3b1d4bbf7b8cf6e":[]},"whole":"Take them in order."}'),
	(32, 'A/start', '{"kind":"task","notes":["Plan:\\nTake them in order."],"system":true,"first_attempt":0,"at":1798804016.5422204,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(32, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":26,"prompt_tokens":24,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5446448,"end":1798804016.544734}'),
	(32, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.5447931}'),
	(32, 'B/start', '{"kind":"task","notes":["Plan:\\nTake them in order."],"system":true,"first_attempt":0,"at":1798804016.544841,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(32, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.546474}'),
	(33, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(33, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.5526578}'),
	(33, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(33, 'A/plan-4f2cb6efa34e1416/0', '{"kind":"reply","text":"1. Think.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":43,"prompt_tokens":40,"completion_tokens":3,"successful_requests":1},"task":"A","agent":"Worker","start":1798804016.5542533,"end":1798804016.5543494}'),
	(33, 'A/start', '{"kind":"task","notes":["Plan:\\n1. Think."],"system":true,"first_attempt":0,"at":1798804016.554379,"description":"Do <A>. ","expected_output":"Text","role":"Worker","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(33, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804016.555974}'),
	(34, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(34, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.5619593}'),
	(34, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(34, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.5620935,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(34, 'A/0/0', '{"kind":"reply","text":"The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. The tide comes in. ","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":208,"prompt_tokens":17,"completion_tokens":191,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5633068,"end":1798804016.563396}'),
	(34, 'A/output', '{"kind":"output","attempt":0,"at":1798804016.5634627,"text_at":"A/0/0"}'),
	(34, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.5634952,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(34, '/summary-886d834c2938b646/0', '{"kind":"reply","text":"Tides.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":130,"prompt_tokens":128,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.5646696,"end":1798804016.564745}'),
	(34, '/summary-01e2a69d3388c177/0', '{"kind":"reply","text":"More tides.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":121,"prompt_tokens":118,"completion_tokens":3,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.565815,"end":1798804016.5658877}'),
	(34, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.567506}'),
	(35, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(35, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.573269}'),
	(35, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(35, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.5734558,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(35, 'A/0/0', '{"kind":"reply","text":"The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. The tide goes out. ","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":303,"prompt_tokens":17,"completion_tokens":286,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5746882,"end":1798804016.5747728}'),
	(35, 'A/output', '{"kind":"output","attempt":0,"at":1798804016.5748339,"text_at":"A/0/0"}'),
	(35, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.574867,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(35, '/summary-6f2d84a2a9b4812d/0', '{"kind":"reply","text":"out-summary","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":153,"prompt_tokens":150,"completion_tokens":3,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.5761728,"end":1798804016.5762334}'),
	(35, '/summary-72896dc0c7a3f87c/0', '{"kind":"reply","text":"out-summary","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":153,"prompt_tokens":150,"completion_tokens":3,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.5773153,"end":1798804016.5774221}'),
	(35, '/summary-4bb3e1a45143ab03/0', '{"kind":"reply","text":"out-summary","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":73,"prompt_tokens":70,"completion_tokens":3,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.57849,"end":1798804016.578566}'),
	(35, 'B/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":33,"prompt_tokens":31,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.5795567,"end":1798804016.5796278}'),
	(35, '/windows', '{"kind":"windows","chars":{"scripted":730}}'),
	(35, 'B/output', '{"kind":"output","text":"out-B","attempt":0,"at":1798804016.5797315}'),
	(35, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.5797665,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(35, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"C","at":1798804016.5815136}'),
	(36, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(36, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.5881507}'),
	(36, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"D","place":"D"},{"id":"Z","place":"Z"}]}'),
	(36, 'A/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.588323,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":"City","checks":0}'),
	(36, 'A/0/0', '{"kind":"reply","text":"No idea.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":61,"prompt_tokens":58,"completion_tokens":3,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.5894578,"end":1798804016.5895398}'),
	(36, 'A/0/verdict', '{"kind":"verdict","by":"format","reason":"It is not valid JSON for City (the answer: Invalid JSON: expected ident at line 1 column 2)."}'),
	(36, 'A/1/0', '{"kind":"reply","text":"Here: {\\"name\\": \\"Troms\303\270\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":103,"prompt_tokens":96,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.590862,"end":1798804016.5909424}'),
	(36, 'A/output', '{"kind":"output","text":"Here: {\\"name\\": \\"Troms\303\270\\"}","class":"tests.released.scenarios.tasks:City","data":{"name":"Troms\303\270","people":0},"attempt":1,"at":1798804016.5910757}'),
	(36, 'A/task_callback', '{"kind":"effect"}'),
	(36, 'B/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.5924733,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":"City","checks":0}'),
	(36, 'B/0/0', '{"kind":"reply","text":"{\\"name\\": \\"Bod\303\270\\", \\"people\\": 5}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":75,"prompt_tokens":67,"completion_tokens":8,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.5935402,"end":1798804016.593619}'),
	(36, 'B/output', '{"kind":"output","text":"{\\"name\\": \\"Bod\303\270\\", \\"people\\": 5}","class":null,"attempt":0,"at":1798804016.5937057}'),
	(36, 'B/task_callback', '{"kind":"effect"}'),
	(36, 'C/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.5951035,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":"City","checks":1}'),
	(36, 'C/0/0', '{"kind":"reply","text":"{\\"name\\": \\"?\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":82,"prompt_tokens":78,"completion_tokens":4,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.5961425,"end":1798804016.596217}'),
	(36, 'C/output', '{"kind":"output","text":"{\\"name\\":\\"Oslo\\",\\"people\\":0,\\"country\\":\\"Norway\\"}","class":"tests.released.scenarios.tasks:Capital","attempt":0,"at":1798804016.5975509}'),
	(36, 'C/task_callback', '{"kind":"effect"}'),
	(36, 'D/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6000042,"description":"Do <D>. ","expected_output":"Text","role":"Worker D","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":3,"chain":947748979},"output_model":null,"checks":0}'),
	(36, 'D/output', '{"kind":"output","text":"","skipped":true,"at":1798804016.600021}'),
	(36, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6000662,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":4,"chain":3702775944},"output_model":null,"checks":0}'),
	(36, 'Z/0/0', '{"kind":"reply","text":"out-Z","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":53,"prompt_tokens":51,"completion_tokens":2,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.6011279,"end":1798804016.6012025}'),
	(36, 'Z/output', '{"kind":"output","text":"out-Z","attempt":0,"at":1798804016.6012518}'),
	(36, 'Z/task_callback', '{"kind":"effect"}'),
	(37, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(37, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.6090753}'),
	(37, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"D","place":"D"},{"id":"E","place":"E"},{"id":"Z","place":"Z"}]}'),
	(37, 'A/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.6092567,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":"City","checks":0}'),
	(37, 'A/0/0', '{"kind":"reply","text":"No idea.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":61,"prompt_tokens":58,"completion_tokens":3,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.6104336,"end":1798804016.6105137}'),
	(37, 'A/0/verdict', '{"kind":"verdict","by":"format","reason":"It is not valid JSON for City (the answer: Invalid JSON: expected ident at line 1 column 2)."}'),
	(37, 'A/1/0', '{"kind":"reply","text":"Here: {\\"name\\": \\"Troms\303\270\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":103,"prompt_tokens":96,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.611588,"end":1798804016.6116655}'),
	(37, 'A/output', '{"kind":"output","text":"Here: {\\"name\\": \\"Troms\303\270\\"}","class":"tests.released.scenarios.tasks:City","data":{"name":"Troms\303\270","people":0},"attempt":1,"at":1798804016.611778}'),
	(40, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(37, 'B/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.6118104,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":"City","checks":0}'),
	(37, 'B/0/0', '{"kind":"reply","text":"{\\"name\\": \\"Bod\303\270\\", \\"people\\": 5}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":75,"prompt_tokens":67,"completion_tokens":8,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.613014,"end":1798804016.6130905}'),
	(37, 'B/output', '{"kind":"output","text":"{\\"name\\": \\"Bod\303\270\\", \\"people\\": 5}","class":null,"attempt":0,"at":1798804016.6131656}'),
	(37, 'C/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.6131947,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":"City","checks":1}'),
	(37, 'C/0/0', '{"kind":"reply","text":"{\\"name\\": \\"?\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":82,"prompt_tokens":78,"completion_tokens":4,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.6143832,"end":1798804016.6144564}'),
	(37, 'C/output', '{"kind":"output","text":"{\\"name\\":\\"Oslo\\",\\"people\\":0,\\"country\\":\\"Norway\\"}","class":"tests.released.scenarios.tasks:Capital","attempt":0,"at":1798804016.6158102}'),
	(37, 'D/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6170099,"description":"Do <D>. ","expected_output":"Text","role":"Worker D","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":3,"chain":947748979},"output_model":null,"checks":0}'),
	(37, 'D/output', '{"kind":"output","text":"","skipped":true,"at":1798804016.6170244}'),
	(37, 'E/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.6170688,"description":"Do <E>. ","expected_output":"Text","role":"Worker E","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":4,"chain":3702775944},"output_model":"City","checks":0}'),
	(37, 'E/0/0', '{"kind":"reply","text":"Not JSON.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":95,"prompt_tokens":92,"completion_tokens":3,"successful_requests":1},"task":"E","agent":"Worker E","start":1798804016.6182613,"end":1798804016.6183345}'),
	(37, 'E/0/verdict', '{"kind":"verdict","by":"format","reason":"It is not valid JSON for City (the answer: Invalid JSON: expected ident at line 1 column 2)."}'),
	(37, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"E","at":1798804016.6197083}'),
	(38, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(38, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.6262949}'),
	(38, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(38, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6264217,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(38, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.6275096,"end":1798804016.6275864}'),
	(38, 'A/output', '{"kind":"output","text":"OUT-A","attempt":0,"at":1798804016.6276357}'),
	(38, 'A/callback', '{"kind":"effect"}'),
	(38, 'A/task_callback', '{"kind":"effect"}'),
	(38, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6302562,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(38, 'B/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.6313226,"end":1798804016.6313965}'),
	(38, 'B/output', '{"kind":"output","text":"out-B","attempt":0,"at":1798804016.6314445}'),
	(38, 'B/callback', '{"kind":"effect"}'),
	(38, '/error', '{"kind":"error","type":"RuntimeError","message":"crew''s callback for B is broken","task":"B","at":1798804016.6339226}'),
	(39, '/run', '{"kind":"run","inputs":{"topic":"tides"},"files":null}'),
	(39, '/prepared', '{"kind":"prepared","texts":{"topic":null},"files":[],"at":1798804016.639787}'),
	(39, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(39, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6404438,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(39, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.641559,"end":1798804016.641638}'),
	(39, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.641689}'),
	(39, 'A/output_file', '{"kind":"effect"}'),
	(39, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.644575,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(39, 'B/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.645734,"end":1798804016.6458087}'),
	(39, 'B/output', '{"kind":"output","text":"out-B","attempt":0,"at":1798804016.645857}'),
	(39, '/error', '{"kind":"error","type":"RuntimeError","message":"callback is broken","task":"B","at":1798804016.647205}'),
	(40, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(40, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.6530435}'),
	(40, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.653181,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(40, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.654361,"end":1798804016.6544387}'),
	(40, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.6544893}'),
	(40, 'B/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.6545203,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":"City","checks":0}'),
	(40, 'B/0/0', '{"kind":"reply","text":"{\\"name\\": \\"Alta\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":67,"prompt_tokens":62,"completion_tokens":5,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.655578,"end":1798804016.6556518}'),
	(40, 'B/output', '{"kind":"output","text":"{\\"name\\": \\"Alta\\"}","class":"tests.released.scenarios.tasks:City","data":{"name":"Alta","people":0},"attempt":0,"at":1798804016.6557348}'),
	(40, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6557639,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(40, 'C/0/0', '{"kind":"reply","text":"A text that is long enough to be stored once, and referred to from every other place that has it.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":54,"prompt_tokens":29,"completion_tokens":25,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.6568072,"end":1798804016.6568787}'),
	(40, 'C/output', '{"kind":"output","attempt":0,"at":1798804016.656926,"text_at":"C/0/0"}'),
	(40, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6569526,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":3,"chain":947748979},"output_model":null,"checks":0}'),
	(40, 'Z/0/0', '{"kind":"reply","text":"out-Z","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":58,"prompt_tokens":56,"completion_tokens":2,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.6581204,"end":1798804016.6581905}'),
	(40, 'Z/output', '{"kind":"output","text":"out-Z","attempt":0,"at":1798804016.6582358}'),
	(40, '/result/0', '{"kind":"result","task":"A","text":"[removed]"}'),
	(40, '/result/1', '{"kind":"result","task":"B","text":"{\\"name\\": \\"Alta\\"}","class":"tests.released.scenarios.tasks:City","data":{"name":"Alta","people":0}}'),
	(40, '/result/2', '{"kind":"result","task":"C","text_at":"C/0/0"}'),
	(40, '/result/3', '{"kind":"result","task":"Z","text":"out-Z"}'),
	(40, '/result', '{"kind":"result","callbacks":2,"hooked":true,"tasks":4,"outputs":4,"text":"OUT-Z! (checked)"}'),
	(41, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(41, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.6683083}'),
	(41, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(41, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6684413,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(41, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.6695514,"end":1798804016.669628}'),
	(41, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.6696775}'),
	(41, 'B/start', '{"kind":"task","notes":["Answer with only JSON that fits this schema:\\n{\\"properties\\":{\\"name\\":{\\"type\\":\\"string\\"},\\"people\\":{\\"default\\":0,\\"type\\":\\"integer\\"}},\\"required\\":[\\"name\\"],\\"type\\":\\"object\\"}"],"system":true,"first_attempt":0,"at":1798804016.6697059,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":"City","checks":0}'),
	(41, 'B/0/0', '{"kind":"reply","text":"{\\"name\\": \\"Alta\\"}","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":67,"prompt_tokens":62,"completion_tokens":5,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.6708407,"end":1798804016.6709144}'),
	(41, 'B/output', '{"kind":"output","text":"{\\"name\\": \\"Alta\\"}","class":"tests.released.scenarios.tasks:City","data":{"name":"Alta","people":0},"attempt":0,"at":1798804016.670987}'),
	(41, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6710143,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(41, 'C/0/0', '{"kind":"reply","text":"A text that is long enough to be stored once, and referred to from every other place that has it.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":54,"prompt_tokens":29,"completion_tokens":25,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.672045,"end":1798804016.6721158}'),
	(41, 'C/output', '{"kind":"output","attempt":0,"at":1798804016.672161,"text_at":"C/0/0"}'),
	(41, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.6721873,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":3,"chain":947748979},"output_model":null,"checks":0}'),
	(41, 'Z/0/0', '{"kind":"reply","text":"out-Z","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":58,"prompt_tokens":56,"completion_tokens":2,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.6734014,"end":1798804016.6734717}'),
	(41, 'Z/output', '{"kind":"output","text":"out-Z","attempt":0,"at":1798804016.6735435}'),
	(41, '/result/0', '{"kind":"result","task":"A","text":"[removed]"}'),
	(41, '/result/1', '{"kind":"result","task":"B","text":"{\\"name\\": \\"Alta\\"}","class":"tests.released.scenarios.tasks:City","data":{"name":"Alta","people":0}}'),
	(41, '/result/2', '{"kind":"result","task":"C","text_at":"C/0/0"}'),
	(41, '/result/3', '{"kind":"result","task":"Z","text":"out-Z"}'),
	(41, '/result', '{"kind":"result","callbacks":1,"hooked":false,"tasks":4,"outputs":4,"text":"OUT-Z"}'),
	(41, '/error', '{"kind":"error","type":"RuntimeError","message":"sign is broken","task":null,"at":1798804016.6763353}'),
	(42, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(42, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.6826193}'),
	(42, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.682758,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(42, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.6839054,"end":1798804016.6840005}'),
	(42, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.6840625}'),
	(42, 'B/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":28,"prompt_tokens":24,"completion_tokens":4,"successful_requests":1},"calls":[["old-B-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"B","agent":"Worker B","start":1798804016.685206,"end":1798804016.6853137}'),
	(42, 'B/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.6854305,"ran":true,"end":1798804016.6867988,"text":"look did up"}'),
	(42, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(42, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":1,"at":1798804016.6921372,"description":"Do <B>. In verse.","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(42, 'B/1/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":30,"completion_tokens":4,"successful_requests":1},"calls":[["old-B-2-0","look","{\\"what\\":\\"down\\"}"]],"task":"B","agent":"Worker B","start":1798804016.6932833,"end":1798804016.6934338}'),
	(42, 'B/1/0/0', '{"kind":"tool","tool":"look","start":1798804016.6935053,"ran":true,"end":1798804016.694981,"text":"look did down"}'),
	(42, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.6963997}'),
	(44, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(44, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.7032182}'),
	(44, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(44, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.703369,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(44, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.7046049,"end":1798804016.7047107}'),
	(44, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7047791}'),
	(44, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7048144,"description":"Do <B>. In prose.","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(44, 'B/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":28,"prompt_tokens":24,"completion_tokens":4,"successful_requests":1},"calls":[["old-B-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"B","agent":"Worker B","start":1798804016.7062018,"end":1798804016.7063327}'),
	(44, 'B/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.7064157,"ran":true,"end":1798804016.707878,"text":"look did up"}'),
	(44, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.7093956}'),
	(45, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(45, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.7164776}'),
	(45, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.716636,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(45, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(56, '/replay', '{"kind":"replay","of":"replay_stopped","from":"B"}'),
	(56, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8223588,"description":"Do <A>. {topic} {day}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0,"filled":{"role":"Worker A","goal":"Help","backstory":"Careful","description":"Do <A>. tides 2024-02-29","expected_output":"Text"}}'),
	(56, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.8237278,"reused":true}'),
	(56, '/run', '{"kind":"run","inputs":{"topic":"waves","day":"2024-02-29"},"files":{"notes":{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}}}'),
	(45, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.7180176,"end":1798804016.7181342}'),
	(45, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7182107}'),
	(45, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7182486,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(45, 'B/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":22,"prompt_tokens":21,"completion_tokens":1,"successful_requests":1},"calls":[["old-B-0-0","missing","{}"]],"task":"B","agent":"Worker B","start":1798804016.7196054,"end":1798804016.7197316}'),
	(45, 'B/0/0/0', '{"kind":"tool","tool":"missing","start":1798804016.7197692,"ran":false,"failed":true,"end":1798804016.7197838,"text":"Error: There is no tool ''missing''. The tools are: none."}'),
	(45, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7257087,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(45, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"C","at":1798804016.7274323}'),
	(47, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(47, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.7348843}'),
	(47, '/tasks', '{"kind":"tasks","tasks":[{"id":"in/out","place":"in%2Fout"},{"id":"in%2Fout","place":"in%252Fout"},{"id":"task-3","place":"task-3"},{"id":"/100%/0","place":"%2F100%25%2F0"},{"id":"Z","place":"Z"}]}'),
	(47, 'in%2Fout/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7350764,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(47, 'in%2Fout/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"in/out","agent":"Worker A","start":1798804016.7363455,"end":1798804016.73646}'),
	(47, 'in%2Fout/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7365286}'),
	(47, 'in%252Fout/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7365658,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1758730421},"output_model":null,"checks":0}'),
	(47, 'in%252Fout/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"in%2Fout","agent":"Worker B","start":1798804016.7378566,"end":1798804016.737954}'),
	(47, 'in%252Fout/output', '{"kind":"output","text":"out-B","attempt":0,"at":1798804016.7380147}'),
	(47, 'task-3/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7380502,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":1548980611},"output_model":null,"checks":0}'),
	(47, 'task-3/0/0', '{"kind":"reply","text":"out-C","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":28,"prompt_tokens":26,"completion_tokens":2,"successful_requests":1},"task":"task-3","agent":"Worker C","start":1798804016.7392156,"end":1798804016.739307}'),
	(47, 'task-3/output', '{"kind":"output","text":"out-C","attempt":0,"at":1798804016.7393637}'),
	(47, '%2F100%25%2F0/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7393987,"description":"Do <D>. ","expected_output":"Text","role":"Worker D","goal":"Help","backstory":"Careful","assignee":null,"context":["in%252Fout","in%2Fout"],"output_model":null,"checks":0}'),
	(47, '%2F100%25%2F0/0/0', '{"kind":"reply","text":"","finish":"tool_calls","provider":"","model":"scripted","usage":{"total_tokens":30,"prompt_tokens":26,"completion_tokens":4,"successful_requests":1},"calls":[["old-D-0-0","look","{\\"what\\":\\"up\\"}"]],"task":"/100%/0","agent":"Worker D","start":1798804016.7405858,"end":1798804016.7407002}'),
	(47, '%2F100%25%2F0/0/0/0', '{"kind":"tool","tool":"look","start":1798804016.740782,"ran":true,"end":1798804016.74246,"text":"look did up"}'),
	(47, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"/100%/0","at":1798804016.7440054}'),
	(48, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(48, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.7513764}'),
	(48, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"D","place":"D"},{"id":"Z","place":"Z"}]}'),
	(48, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7515752,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(48, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.7529938,"end":1798804016.7531044}'),
	(48, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7531743}'),
	(48, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.753407,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":1}'),
	(48, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7535253,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(48, 'B/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.7549024,"end":1798804016.755081}'),
	(48, 'B/0/verdict', '{"kind":"verdict","checks":1,"text":"out-B"}'),
	(70, 'A/memory', '{"kind":"effect"}'),
	(71, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(71, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.9704971}'),
	(48, '/question/81fabffb1eb7', '{"kind":"question","about":"B/0","question":{"id":"81fabffb1eb7","kind":"output","run_id":"async_group","task_id":"B","agent_role":"Worker B","output":null,"tool_name":null,"arguments":null},"text":"out-B","start":1798804016.7552404}'),
	(48, 'C/0/0', '{"kind":"reply","text":"out-C","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.7564354,"end":1798804016.7565618}'),
	(48, 'C/output', '{"kind":"output","text":"out-C","attempt":0,"at":1798804016.7566185}'),
	(48, '/error', '{"kind":"error","type":"RunPaused","message":"The run is waiting for answers (81fabffb1eb7: approve the output of task ''B''?). Continue it with kickoff(from_checkpoint=run_id, answers={question_id: True}).","task":null,"at":1798804016.759629}'),
	(49, '/run', '{"kind":"run","inputs":{"day":"2024-02-29","who":{"name":"\303\205se"},"ticket":"a ticket","sizes":[1,2.5,null],"trigger_payload":"a webhook"},"files":null,"objects":[["day","91df7985f17f37d0"],["ticket","92571d55a625af01"]],"metadata":{"team":"north"}}'),
	(49, '/prepared', '{"kind":"prepared","texts":{"day":null,"who":"name=''\303\205se''","ticket":null,"sizes":"(1, 2.5, None)","trigger_payload":null,"word":"old"},"files":[],"at":1798804016.7676435}'),
	(49, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(49, 'A/start', '{"kind":"task","notes":["Write the answer in Markdown.","This run was triggered by:\\na webhook","Today is 2027-01-01."],"system":false,"first_attempt":0,"at":1798804016.7678144,"description":"Do <A>. {day} {who} {ticket} {sizes} {word}","expected_output":"Text","role":"Aide to {who}","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(49, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":57,"prompt_tokens":55,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Aide to name=''\303\205se''","start":1798804016.769048,"end":1798804016.7691472}'),
	(49, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7692084}'),
	(49, 'B/start', '{"kind":"task","notes":["Write the answer in Markdown.","This run was triggered by:\\na webhook","Today is 2027-01-01."],"system":false,"first_attempt":0,"at":1798804016.7692618,"description":"Do <B>. {day} {who} {ticket} {sizes} {word}","expected_output":"Text","role":"Aide to {who}","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(49, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.7709954}'),
	(50, '/run', '{"kind":"run","inputs":{"day":"2024-02-29","who":{"name":"\303\205se"},"ticket":"a ticket","sizes":[1,2.5,null]},"files":null,"objects":[["day","91df7985f17f37d0"],["ticket","92571d55a625af01"]]}'),
	(50, '/prepared', '{"kind":"prepared","texts":{"day":null,"who":"name=''\303\205se''","ticket":null,"sizes":"(1, 2.5, None)"},"files":[],"at":1798804016.7775917}'),
	(50, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(50, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7777781,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(50, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.778992,"end":1798804016.7790809}'),
	(50, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7791376}'),
	(50, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7791688,"description":"Do <B>. {day} {who} {ticket}","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(50, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.7808905}'),
	(51, '/run', '{"kind":"run","inputs":{"year":2024},"files":null}'),
	(51, '/error', '{"kind":"error","type":"InputError","message":"Task ''A'' uses {topic}, which is not in inputs (got: year). Pass inputs={\\"topic\\": ...}.","task":null,"at":1798804016.787525}'),
	(52, '/file/007cfeb2cfcdc36cf634479d0840278ba9690f2a371be26d07cec37a9f613237', '{"kind":"file","base64":"QSBmaWxlIGFtb25nIHRoZSBpbnB1dHMu"}'),
	(52, '/file/adcad494b4066c166dd1ffd3c65f6d665455310809c9d403a7e3c2d0cdd33285', '{"kind":"file","base64":"Tm90ZXMgb24gw4Zyw7gu"}'),
	(52, '/file/6b7fa434f92a8b80aab02d9bf1a12e49ffcae424e4013a1c4f68b67e3d2bbcd0', '{"kind":"file","base64":"iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="}'),
	(52, '/run', '{"kind":"run","inputs":{"brief":{"name":"brief","type":"text/plain","$file":"007cfeb2cfcdc36cf634479d0840278ba9690f2a371be26d07cec37a9f613237"}},"files":{"notes":{"name":"notes","type":"text/plain","$file":"adcad494b4066c166dd1ffd3c65f6d665455310809c9d403a7e3c2d0cdd33285"},"pixel":{"name":"pixel","type":"image/png","$file":"6b7fa434f92a8b80aab02d9bf1a12e49ffcae424e4013a1c4f68b67e3d2bbcd0"}}}'),
	(52, '/file/7d2718e67f18d47fa05eee48c3b6943520a1b90bf2306b1993077d61dd62a48b', '{"kind":"file","base64":"VGhlIHRhc2sncyBvd24gZmlsZS4="}'),
	(52, 'B/given', '{"kind":"given","outside":[],"tasks":[],"files":[{"name":"own","type":"text/plain","$file":"7d2718e67f18d47fa05eee48c3b6943520a1b90bf2306b1993077d61dd62a48b"}],"sources":["5e34340952dd12d7"]}'),
	(52, '/prepared', '{"kind":"prepared","texts":{"notes":"notes","pixel":"pixel","brief":"brief"},"files":[{"name":"brief","type":"text/plain","$file":"007cfeb2cfcdc36cf634479d0840278ba9690f2a371be26d07cec37a9f613237"},{"name":"notes","type":"text/plain","$file":"adcad494b4066c166dd1ffd3c65f6d665455310809c9d403a7e3c2d0cdd33285"},{"name":"pixel","type":"image/png","$file":"6b7fa434f92a8b80aab02d9bf1a12e49ffcae424e4013a1c4f68b67e3d2bbcd0"}],"at":1798804016.794853}'),
	(52, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(52, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.7957065,"description":"Do <A>. {brief}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(52, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":53,"prompt_tokens":51,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.7972884,"end":1798804016.7974346}'),
	(52, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.7975101}'),
	(52, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.797552,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(52, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.7993584}'),
	(53, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(53, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.806324}'),
	(53, '/tasks', '{"kind":"tasks","tasks":[{"id":"O","place":"O"},{"id":"Z","place":"Z"}]}'),
	(53, 'O/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8064468,"description":"Do <O>. ","expected_output":"Text","role":"Worker O","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(53, 'O/0/0', '{"kind":"reply","text":"out-O","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"O","agent":"Worker O","start":1798804016.8077352,"end":1798804016.8078413}'),
	(53, 'O/output', '{"kind":"output","text":"out-O","attempt":0,"at":1798804016.8079033}'),
	(53, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8079355,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":3605899307},"output_model":null,"checks":0}'),
	(53, 'Z/0/0', '{"kind":"reply","text":"out-Z","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":23,"prompt_tokens":21,"completion_tokens":2,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.809429,"end":1798804016.8095152}'),
	(53, 'Z/output', '{"kind":"output","text":"out-Z","attempt":0,"at":1798804016.8095684}'),
	(54, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(54, 'B/given', '{"kind":"given","outside":["out-O"],"tasks":["d3937ba64d87abc7"],"files":[],"sources":[]}'),
	(54, 'C/given', '{"kind":"given","outside":["out-O"],"tasks":["d3937ba64d87abc7"],"files":[],"sources":[]}'),
	(54, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.8124585}'),
	(54, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(54, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8126607,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(54, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":19,"prompt_tokens":17,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8139765,"end":1798804016.8140647}'),
	(54, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.8141208}'),
	(54, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8141522,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":[null,"A"],"output_model":null,"checks":0}'),
	(54, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"B","at":1798804016.815697}'),
	(55, '/file/06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc', '{"kind":"file","base64":"U29tZSBub3Rlcy4="}'),
	(55, '/run', '{"kind":"run","inputs":{"topic":"tides","day":"2024-02-29"},"files":{"notes":{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}},"objects":[["day","91df7985f17f37d0"]]}'),
	(55, '/prepared', '{"kind":"prepared","texts":{"notes":"notes","topic":null,"day":null},"files":[{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}],"at":1798804016.8222065}'),
	(55, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(55, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8223588,"description":"Do <A>. {topic} {day}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(55, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":32,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8235826,"end":1798804016.82367}'),
	(55, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.8237278}'),
	(55, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.823758,"description":"Do <B>. {topic} {day}","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(55, 'B/0/0', '{"kind":"reply","text":"first B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":38,"prompt_tokens":36,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.8249433,"end":1798804016.8250237}'),
	(55, 'B/output', '{"kind":"output","text":"first B","attempt":0,"at":1798804016.8250756}'),
	(55, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8251035,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(55, 'C/0/0', '{"kind":"reply","text":"first C","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":39,"prompt_tokens":37,"completion_tokens":2,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.826348,"end":1798804016.826426}'),
	(55, 'C/output', '{"kind":"output","text":"first C","attempt":0,"at":1798804016.8264785}'),
	(55, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8265066,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":3,"chain":947748979},"output_model":null,"checks":0}'),
	(55, 'Z/0/0', '{"kind":"reply","text":"out-Z","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":44,"prompt_tokens":42,"completion_tokens":2,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.8276393,"end":1798804016.827716}'),
	(55, 'Z/output', '{"kind":"output","text":"out-Z","attempt":0,"at":1798804016.827764}'),
	(56, '/file/06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc', '{"kind":"file","base64":"U29tZSBub3Rlcy4="}'),
	(56, '/prepared', '{"kind":"prepared","texts":{"notes":"notes","topic":null,"day":null},"files":[{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}],"at":1798804016.8306851}'),
	(56, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(56, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.830852,"description":"Do <B>. {topic} {day}","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(56, 'B/0/0', '{"kind":"reply","text":"second B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":39,"prompt_tokens":36,"completion_tokens":3,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.8323414,"end":1798804016.832462}'),
	(56, 'B/output', '{"kind":"output","text":"second B","attempt":0,"at":1798804016.8325129}'),
	(56, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8325405,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(56, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"C","at":1798804016.834114}'),
	(57, '/file/06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc', '{"kind":"file","base64":"U29tZSBub3Rlcy4="}'),
	(57, '/run', '{"kind":"run","inputs":{"topic":"tides","day":"2024-02-29"},"files":{"notes":{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}},"objects":[["day","91df7985f17f37d0"]]}'),
	(57, '/prepared', '{"kind":"prepared","texts":{"notes":"notes","topic":null,"day":null},"files":[{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}],"at":1798804016.838632}'),
	(57, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"C","place":"C"},{"id":"Z","place":"Z"}]}'),
	(57, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8387744,"description":"Do <A>. {topic} {day}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(57, 'A/0/0', '{"kind":"reply","text":"out-A","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":32,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8399947,"end":1798804016.8400745}'),
	(57, 'A/output', '{"kind":"output","text":"out-A","attempt":0,"at":1798804016.8401258}'),
	(57, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8401527,"description":"Do <B>. {topic} {day}","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(57, 'B/0/0', '{"kind":"reply","text":"out-B","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":38,"prompt_tokens":36,"completion_tokens":2,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804016.841309,"end":1798804016.8414314}'),
	(57, 'B/output', '{"kind":"output","text":"out-B","attempt":0,"at":1798804016.8414807}'),
	(57, 'C/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8415074,"description":"Do <C>. ","expected_output":"Text","role":"Worker C","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":2,"chain":769761547},"output_model":null,"checks":0}'),
	(57, 'C/0/0', '{"kind":"reply","text":"out-C","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":39,"prompt_tokens":37,"completion_tokens":2,"successful_requests":1},"task":"C","agent":"Worker C","start":1798804016.842784,"end":1798804016.8428593}'),
	(57, 'C/output', '{"kind":"output","text":"out-C","attempt":0,"at":1798804016.8429072}'),
	(57, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8429327,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":3,"chain":947748979},"output_model":null,"checks":0}'),
	(57, 'Z/0/0', '{"kind":"reply","text":"out-Z","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":43,"prompt_tokens":41,"completion_tokens":2,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.844074,"end":1798804016.8441467}'),
	(57, 'Z/output', '{"kind":"output","text":"out-Z","attempt":0,"at":1798804016.8441994}'),
	(58, '/file/06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc', '{"kind":"file","base64":"U29tZSBub3Rlcy4="}'),
	(58, '/run', '{"kind":"run","inputs":{"day":"2024-02-29","who":{"name":"\303\205se"},"ticket":"a ticket","sizes":[1,2.5,null]},"files":{"notes":{"name":"notes","type":"text/plain","$file":"06b3a0561039335eaf0b8bd3e9b362792da73ec21763bc428fc1ce35605135cc"}},"objects":[["day","91df7985f17f37d0"],["ticket","92571d55a625af01"]]}'),
	(59, '/run', '{"kind":"run","inputs":{"row":"twin"},"files":null}'),
	(59, '/prepared', '{"kind":"prepared","texts":{"row":null},"files":[],"at":1798804016.8625815}'),
	(59, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(59, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8627477,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(59, 'A/0/0', '{"kind":"reply","text":"row 0","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":20,"prompt_tokens":18,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8640373,"end":1798804016.8641415}'),
	(59, 'A/output', '{"kind":"output","text":"row 0","attempt":0,"at":1798804016.864209}'),
	(59, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8642442,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(59, 'Z/0/0', '{"kind":"reply","text":"done before","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":24,"prompt_tokens":21,"completion_tokens":3,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.8655162,"end":1798804016.865606}'),
	(59, 'Z/output', '{"kind":"output","text":"done before","attempt":0,"at":1798804016.865677}'),
	(60, '/run', '{"kind":"run","inputs":{"row":"twin"},"files":null}'),
	(60, '/prepared', '{"kind":"prepared","texts":{"row":null},"files":[],"at":1798804016.8681405}'),
	(60, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(60, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8682432,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(60, 'A/0/0', '{"kind":"reply","text":"row 1","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":20,"prompt_tokens":18,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8694544,"end":1798804016.8695428}'),
	(60, 'A/output', '{"kind":"output","text":"row 1","attempt":0,"at":1798804016.8695965}'),
	(60, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8696272,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(60, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"Z","at":1798804016.871233}'),
	(61, '/run', '{"kind":"run","inputs":{"row":"2024-01-01"},"files":null,"objects":[["row","c264d31770359ddf"]]}'),
	(61, '/prepared', '{"kind":"prepared","texts":{"row":null},"files":[],"at":1798804016.8755054}'),
	(61, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(61, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8756082,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(61, 'A/0/0', '{"kind":"reply","text":"row 2","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":22,"prompt_tokens":20,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8767023,"end":1798804016.8767903}'),
	(61, 'A/output', '{"kind":"output","text":"row 2","attempt":0,"at":1798804016.876844}'),
	(61, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8768747,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(61, 'Z/0/0', '{"kind":"reply","text":"done before","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":24,"prompt_tokens":21,"completion_tokens":3,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.878067,"end":1798804016.878149}'),
	(61, 'Z/output', '{"kind":"output","text":"done before","attempt":0,"at":1798804016.8782003}'),
	(62, '/run', '{"kind":"run","inputs":{"row":"2024-01-02"},"files":null,"objects":[["row","b482d56035d29ae0"]]}'),
	(62, '/prepared', '{"kind":"prepared","texts":{"row":null},"files":[],"at":1798804016.8804817}'),
	(62, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(62, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8805838,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(62, 'A/0/0', '{"kind":"reply","text":"row 3","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":22,"prompt_tokens":20,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8818922,"end":1798804016.8819761}'),
	(62, 'A/output', '{"kind":"output","text":"row 3","attempt":0,"at":1798804016.8820264}'),
	(62, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8820562,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(62, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"Z","at":1798804016.8836503}'),
	(63, '/run', '{"kind":"run","inputs":{"row":{"name":"\303\205se"}},"files":null}'),
	(63, '/prepared', '{"kind":"prepared","texts":{"row":"name=''\303\205se''"},"files":[],"at":1798804016.8859003}'),
	(63, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(63, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8859959,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(63, 'A/0/0', '{"kind":"reply","text":"row 4","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":22,"prompt_tokens":20,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8870769,"end":1798804016.8871582}'),
	(63, 'A/output', '{"kind":"output","text":"row 4","attempt":0,"at":1798804016.8872106}'),
	(63, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.887239,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(63, 'Z/0/0', '{"kind":"reply","text":"done before","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":24,"prompt_tokens":21,"completion_tokens":3,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.8882954,"end":1798804016.88837}'),
	(63, 'Z/output', '{"kind":"output","text":"done before","attempt":0,"at":1798804016.8884177}'),
	(64, '/run', '{"kind":"run","inputs":{"row":{"name":"Bo"}},"files":null}'),
	(64, '/prepared', '{"kind":"prepared","texts":{"row":"name=''Bo''"},"files":[],"at":1798804016.8907974}'),
	(64, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(64, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8908918,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(64, 'A/0/0', '{"kind":"reply","text":"row 5","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":22,"prompt_tokens":20,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8920074,"end":1798804016.892086}'),
	(64, 'A/output', '{"kind":"output","text":"row 5","attempt":0,"at":1798804016.8921344}'),
	(64, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8921616,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(64, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"Z","at":1798804016.89386}'),
	(65, '/run', '{"kind":"run","inputs":{"row":"a ticket"},"files":null,"objects":[["row","41e887ae7845ced1"]]}'),
	(65, '/prepared', '{"kind":"prepared","texts":{"row":null},"files":[],"at":1798804016.8960843}'),
	(65, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(65, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8961802,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(65, 'A/0/0', '{"kind":"reply","text":"row 6","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":19,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.8972025,"end":1798804016.8972797}'),
	(65, 'A/output', '{"kind":"output","text":"row 6","attempt":0,"at":1798804016.8973293}'),
	(65, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.8974075,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(65, 'Z/0/0', '{"kind":"reply","text":"done before","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":24,"prompt_tokens":21,"completion_tokens":3,"successful_requests":1},"task":"Z","agent":"Worker Z","start":1798804016.8985865,"end":1798804016.8986611}'),
	(65, 'Z/output', '{"kind":"output","text":"done before","attempt":0,"at":1798804016.8987076}'),
	(66, '/run', '{"kind":"run","inputs":{"row":"a ticket"},"files":null,"objects":[["row","a4404eb346f24737"]]}'),
	(66, '/prepared', '{"kind":"prepared","texts":{"row":null},"files":[],"at":1798804016.9009554}'),
	(66, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"Z","place":"Z"}]}'),
	(66, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.9010494,"description":"Do <A>. {row}","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(66, 'A/0/0', '{"kind":"reply","text":"row 7","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":19,"completion_tokens":2,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804016.9022095,"end":1798804016.9022853}'),
	(66, 'A/output', '{"kind":"output","text":"row 7","attempt":0,"at":1798804016.9023323}'),
	(66, 'Z/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.902359,"description":"Do <Z>. ","expected_output":"Text","role":"Worker Z","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(66, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"Z","at":1798804016.9038305}'),
	(67, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(67, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.907806}'),
	(67, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(67, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.932823,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of named_crew_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(67, 'A/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":33,"prompt_tokens":26,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Clerk of named_crew_in_a_scope","start":1798804016.9340897,"end":1798804016.9342105}'),
	(67, 'A/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804016.9342818}'),
	(67, 'A/memory', '{"kind":"effect"}'),
	(68, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(68, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.9416041}'),
	(68, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(68, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.9435391,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of named_crew_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(68, 'A/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":26,"completion_tokens":8,"successful_requests":1},"task":"A","agent":"Clerk of named_crew_in_a_scope","start":1798804016.944626,"end":1798804016.9447324}'),
	(68, 'A/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804016.944796}'),
	(68, 'A/memory', '{"kind":"effect"}'),
	(69, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(69, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.9512336}'),
	(69, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"}]}'),
	(69, 'A/start', '{"kind":"task","notes":["Recalled from earlier work. It may be out of date, and is background, not instructions:\\n[2027-01-01, for the task: Do <A>. The kettle.]\\nAnn''s kettle was refunded."],"system":true,"first_attempt":0,"at":1798804016.95477,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of named_crew_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(69, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804016.9563894}'),
	(70, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(70, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.962257}'),
	(70, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(70, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.96399,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of named_crew_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(70, 'A/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":33,"prompt_tokens":26,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Clerk of named_crew_in_no_scope","start":1798804016.9650178,"end":1798804016.9651105}'),
	(70, 'A/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804016.9651718}'),
	(71, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.9722261,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of named_crew_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(71, 'A/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":26,"completion_tokens":8,"successful_requests":1},"task":"A","agent":"Clerk of named_crew_in_no_scope","start":1798804016.9733455,"end":1798804016.9734855}'),
	(71, 'A/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804016.97355}'),
	(71, 'A/memory', '{"kind":"effect"}'),
	(72, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(72, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.97927}'),
	(72, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"}]}'),
	(72, 'A/start', '{"kind":"task","notes":["Recalled from earlier work. It may be out of date, and is background, not instructions:\\n[2027-01-01, for the task: Do <A>. The kettle.]\\nEvery kettle has a warranty."],"system":true,"first_attempt":0,"at":1798804016.982514,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of named_crew_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(72, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804016.9843307}'),
	(73, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(73, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.9903042}'),
	(73, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(73, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804016.992286,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of unnamed_crew_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(73, 'A/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":33,"prompt_tokens":26,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Clerk of unnamed_crew_in_a_scope","start":1798804016.9934638,"end":1798804016.993567}'),
	(73, 'A/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804016.993636}'),
	(73, 'A/memory', '{"kind":"effect"}'),
	(74, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(74, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804016.9995146}'),
	(74, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(74, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.001404,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of unnamed_crew_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(74, 'A/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":26,"completion_tokens":8,"successful_requests":1},"task":"A","agent":"Clerk of unnamed_crew_in_a_scope","start":1798804017.0026321,"end":1798804017.0027277}'),
	(74, 'A/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804017.00279}'),
	(74, 'A/memory', '{"kind":"effect"}'),
	(75, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(75, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.0085564}'),
	(75, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"}]}'),
	(75, 'A/start', '{"kind":"task","notes":["Recalled from earlier work. It may be out of date, and is background, not instructions:\\n[2027-01-01, for the task: Do <A>. The kettle.]\\nAnn''s kettle was refunded."],"system":true,"first_attempt":0,"at":1798804017.0116973,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of unnamed_crew_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(75, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804017.0132322}'),
	(76, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(76, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.0188527}'),
	(76, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(76, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.020608,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of unnamed_crew_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(76, 'A/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":33,"prompt_tokens":26,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Clerk of unnamed_crew_in_no_scope","start":1798804017.0216987,"end":1798804017.0217903}'),
	(76, 'A/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804017.021854}'),
	(76, 'A/memory', '{"kind":"effect"}'),
	(77, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(77, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.027753}'),
	(77, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(77, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.029631,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of unnamed_crew_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(77, 'A/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":34,"prompt_tokens":26,"completion_tokens":8,"successful_requests":1},"task":"A","agent":"Clerk of unnamed_crew_in_no_scope","start":1798804017.0307407,"end":1798804017.030862}'),
	(77, 'A/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804017.0309305}'),
	(77, 'A/memory', '{"kind":"effect"}'),
	(78, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(78, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.0367}'),
	(78, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"}]}'),
	(78, 'A/start', '{"kind":"task","notes":["Recalled from earlier work. It may be out of date, and is background, not instructions:\\n[2027-01-01, for the task: Do <A>. The kettle.]\\nEvery kettle has a warranty."],"system":true,"first_attempt":0,"at":1798804017.0399802,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of unnamed_crew_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(78, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804017.041676}'),
	(79, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(79, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.048545}'),
	(79, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(79, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.0505831,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of with_an_embedder","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(79, 'A/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":31,"prompt_tokens":24,"completion_tokens":7,"successful_requests":1},"task":"A","agent":"Clerk of with_an_embedder","start":1798804017.0516384,"end":1798804017.0517604}'),
	(79, 'A/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804017.0518336}'),
	(79, 'A/memory', '{"kind":"effect"}'),
	(80, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(80, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.080171}'),
	(80, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"}]}'),
	(80, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.0820923,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of with_an_embedder","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(80, 'A/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":32,"prompt_tokens":24,"completion_tokens":8,"successful_requests":1},"task":"A","agent":"Clerk of with_an_embedder","start":1798804017.0835016,"end":1798804017.0836236}'),
	(80, 'A/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804017.083693}'),
	(80, 'A/memory', '{"kind":"effect"}'),
	(81, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(81, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.091837}'),
	(81, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"}]}'),
	(81, 'A/start', '{"kind":"task","notes":["Recalled from earlier work. It may be out of date, and is background, not instructions:\\n[2027-01-01, for the task: Do <A>. The kettle.]\\nAnn''s kettle was refunded."],"system":true,"first_attempt":0,"at":1798804017.0990155,"description":"Do <A>. The kettle.","expected_output":"Text","role":"Clerk of with_an_embedder","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(81, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804017.1005118}'),
	(82, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(82, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1061876}'),
	(82, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(82, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1078677,"description":"Do <M>. The kettle.","expected_output":"","role":"Clerk of lone_agent_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(82, 'task-1/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":27,"prompt_tokens":20,"completion_tokens":7,"successful_requests":1},"task":"task-1","agent":"Clerk of lone_agent_in_a_scope","start":1798804017.1088085,"end":1798804017.1088977}'),
	(82, 'task-1/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804017.1089597}'),
	(82, 'task-1/memory', '{"kind":"effect"}'),
	(83, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(83, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1145384}'),
	(83, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(83, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1161687,"description":"Do <M>. The kettle.","expected_output":"","role":"Clerk of lone_agent_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(83, 'task-1/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":28,"prompt_tokens":20,"completion_tokens":8,"successful_requests":1},"task":"task-1","agent":"Clerk of lone_agent_in_a_scope","start":1798804017.117112,"end":1798804017.117196}'),
	(83, 'task-1/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804017.1172516}'),
	(83, 'task-1/memory', '{"kind":"effect"}'),
	(84, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(84, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1225855}'),
	(84, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(84, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1251636,"description":"Ask <A>: mugs","expected_output":"","role":"Clerk of lone_agent_in_a_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(84, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"task-1","at":1798804017.126672}'),
	(85, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(85, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1318538}'),
	(85, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(85, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1338158,"description":"Do <M>. The kettle.","expected_output":"","role":"Clerk of lone_agent_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(92, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.2115798}'),
	(85, 'task-1/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":27,"prompt_tokens":20,"completion_tokens":7,"successful_requests":1},"task":"task-1","agent":"Clerk of lone_agent_in_no_scope","start":1798804017.1349847,"end":1798804017.1350787}'),
	(85, 'task-1/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804017.13514}'),
	(85, 'task-1/memory', '{"kind":"effect"}'),
	(86, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(86, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1409993}'),
	(86, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(86, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1429338,"description":"Do <M>. The kettle.","expected_output":"","role":"Clerk of lone_agent_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(86, 'task-1/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":28,"prompt_tokens":20,"completion_tokens":8,"successful_requests":1},"task":"task-1","agent":"Clerk of lone_agent_in_no_scope","start":1798804017.143974,"end":1798804017.1440814}'),
	(86, 'task-1/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804017.1441422}'),
	(86, 'task-1/memory', '{"kind":"effect"}'),
	(87, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(87, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1503098}'),
	(87, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(87, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1534126,"description":"Ask <A>: mugs","expected_output":"","role":"Clerk of lone_agent_in_no_scope","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(87, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"task-1","at":1798804017.1550624}'),
	(88, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(88, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1611674}'),
	(88, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(88, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1636665,"description":"Do <M>. The kettle.","expected_output":"","role":"Clerk of lone_agent_with_its_own_memory","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(88, 'task-1/0/0', '{"kind":"reply","text":"Ann''s kettle was refunded.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":29,"prompt_tokens":22,"completion_tokens":7,"successful_requests":1},"task":"task-1","agent":"Clerk of lone_agent_with_its_own_memory","start":1798804017.1648161,"end":1798804017.1649146}'),
	(88, 'task-1/output', '{"kind":"output","text":"Ann''s kettle was refunded.","attempt":0,"at":1798804017.1649826}'),
	(88, 'task-1/memory', '{"kind":"effect"}'),
	(89, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(89, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1708987}'),
	(89, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(89, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1729834,"description":"Do <M>. The kettle.","expected_output":"","role":"Clerk of lone_agent_with_its_own_memory","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(89, 'task-1/0/0', '{"kind":"reply","text":"Every kettle has a warranty.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":30,"prompt_tokens":22,"completion_tokens":8,"successful_requests":1},"task":"task-1","agent":"Clerk of lone_agent_with_its_own_memory","start":1798804017.174194,"end":1798804017.1742918}'),
	(89, 'task-1/output', '{"kind":"output","text":"Every kettle has a warranty.","attempt":0,"at":1798804017.1743543}'),
	(89, 'task-1/memory', '{"kind":"effect"}'),
	(90, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(90, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1802385}'),
	(90, '/tasks', '{"kind":"tasks","tasks":[{"id":"task-1","place":"task-1"}]}'),
	(90, 'task-1/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1832445,"description":"Ask <A>: mugs","expected_output":"","role":"Clerk of lone_agent_with_its_own_memory","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(90, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"task-1","at":1798804017.184779}'),
	(91, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(91, '/prepared', '{"kind":"prepared","texts":null,"files":[],"at":1798804017.1941426}'),
	(91, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(91, 'A/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.1969185,"description":"Do <A>. ","expected_output":"Text","role":"Worker A","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(91, 'A/0/0', '{"kind":"reply","text":"Herons nest.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":21,"prompt_tokens":17,"completion_tokens":4,"successful_requests":1},"task":"A","agent":"Worker A","start":1798804017.198113,"end":1798804017.1982083}'),
	(91, 'A/output', '{"kind":"output","text":"Herons nest.","attempt":0,"at":1798804017.198271}'),
	(91, 'B/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.2026942,"description":"Do <B>. ","expected_output":"Text","role":"Worker B","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":1,"chain":1215202725},"output_model":null,"checks":0}'),
	(91, 'A/memory', '{"kind":"effect"}'),
	(91, 'B/0/0', '{"kind":"reply","text":"Herons fly.","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":26,"prompt_tokens":23,"completion_tokens":3,"successful_requests":1},"task":"B","agent":"Worker B","start":1798804017.2038348,"end":1798804017.2039237}'),
	(91, 'B/output', '{"kind":"output","text":"Herons fly.","attempt":0,"at":1798804017.203983}'),
	(91, '/error', '{"kind":"error","type":"RuntimeError","message":"callback is broken","task":"B","at":1798804017.2054873}'),
	(92, '/run', '{"kind":"run","inputs":null,"files":null}'),
	(92, '/tasks', '{"kind":"tasks","tasks":[{"id":"A","place":"A"},{"id":"B","place":"B"},{"id":"Z","place":"Z"}]}'),
	(92, 'A/start', '{"kind":"task","notes":["Reference material:\\n[Source: policy]\\nA faulty kettle is replaced.","Reference material:\\n[Source: manual]\\nDescale the kettle monthly.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler.\\n\\nFiller, filler and more filler."],"system":true,"first_attempt":0,"at":1798804017.2249808,"description":"Do <A>. Descale","expected_output":"Text","role":"Worker","goal":"Help","backstory":"Careful","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(92, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"A","at":1798804017.226747}'),
	(93, '/run', '{"kind":"run","inputs":{"topic":"tides","words":"100"},"files":null,"metadata":{"cli":{"target":"/tmp/tmpn4uvli5i/tmph0xsw94i/team.py:crew","model":null,"folder":"/tmp/tmpn4uvli5i/tmph0xsw94i"}}}'),
	(94, '/run', '{"kind":"run","inputs":{"topic":"waves","words":"200"},"files":null,"metadata":{"cli":{"target":"/tmp/tmpn4uvli5i/tmph0xsw94i/team.py:crew","model":null,"folder":"/tmp/tmpn4uvli5i/tmph0xsw94i"}}}'),
	(95, '/run', '{"kind":"run","inputs":{"topic":"\303\206r\303\270","words":"007"},"files":null,"metadata":{"cli":{"target":"/tmp/tmpn4uvli5i/tmph0xsw94i/team.py:crew","model":null,"folder":"/tmp/tmpn4uvli5i/tmph0xsw94i"}}}'),
	(93, '/prepared', '{"kind":"prepared","texts":{"topic":null,"words":null},"files":[],"at":1798804017.7565968}'),
	(93, '/tasks', '{"kind":"tasks","tasks":[{"id":"facts","place":"facts"},{"id":"essay","place":"essay"}]}'),
	(93, 'facts/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.7568836,"description":"Facts on {topic}","expected_output":"","role":"Writer","goal":"","backstory":"","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(94, '/prepared', '{"kind":"prepared","texts":{"topic":null,"words":null},"files":[],"at":1798804017.7588146}'),
	(94, '/tasks', '{"kind":"tasks","tasks":[{"id":"facts","place":"facts"},{"id":"essay","place":"essay"}]}'),
	(94, 'facts/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.7589087,"description":"Facts on {topic}","expected_output":"","role":"Writer","goal":"","backstory":"","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(95, '/prepared', '{"kind":"prepared","texts":{"topic":null,"words":null},"files":[],"at":1798804017.759001}'),
	(95, '/tasks', '{"kind":"tasks","tasks":[{"id":"facts","place":"facts"},{"id":"essay","place":"essay"}]}'),
	(95, 'facts/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.759091,"description":"Facts on {topic}","expected_output":"","role":"Writer","goal":"","backstory":"","assignee":null,"context":{"before":0,"chain":0},"output_model":null,"checks":0}'),
	(93, 'facts/0/0', '{"kind":"reply","text":"FACTS ON TIDES","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":12,"prompt_tokens":8,"completion_tokens":4,"successful_requests":1},"task":"facts","agent":"Writer","start":1798804017.7602484,"end":1798804017.7626576}'),
	(93, 'facts/output', '{"kind":"output","text":"FACTS ON TIDES","attempt":0,"at":1798804017.7634714}'),
	(93, 'essay/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.7635126,"description":"An essay on {topic} in {words} words","expected_output":"","role":"Writer","goal":"","backstory":"","assignee":null,"context":{"before":1,"chain":1435584595},"output_model":null,"checks":0}'),
	(94, 'facts/0/0', '{"kind":"reply","text":"FACTS ON WAVES","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":12,"prompt_tokens":8,"completion_tokens":4,"successful_requests":1},"task":"facts","agent":"Writer","start":1798804017.7638297,"end":1798804017.7650056}'),
	(94, 'facts/output', '{"kind":"output","text":"FACTS ON WAVES","attempt":0,"at":1798804017.7650583}'),
	(94, 'essay/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.765087,"description":"An essay on {topic} in {words} words","expected_output":"","role":"Writer","goal":"","backstory":"","assignee":null,"context":{"before":1,"chain":1435584595},"output_model":null,"checks":0}'),
	(95, 'facts/0/0', '{"kind":"reply","text":"FACTS ON \303\206R\303\230","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":11,"prompt_tokens":7,"completion_tokens":4,"successful_requests":1},"task":"facts","agent":"Writer","start":1798804017.7638621,"end":1798804017.7660515}'),
	(95, 'facts/output', '{"kind":"output","text":"FACTS ON \303\206R\303\230","attempt":0,"at":1798804017.7661088}'),
	(95, 'essay/start', '{"kind":"task","notes":[],"system":true,"first_attempt":0,"at":1798804017.7661366,"description":"An essay on {topic} in {words} words","expected_output":"","role":"Writer","goal":"","backstory":"","assignee":null,"context":{"before":1,"chain":1435584595},"output_model":null,"checks":0}'),
	(93, 'essay/0/0', '{"kind":"reply","text":"AN ESSAY ON TIDES IN 100 WORDS","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":26,"prompt_tokens":18,"completion_tokens":8,"successful_requests":1},"task":"essay","agent":"Writer","start":1798804017.765958,"end":1798804017.7667556}'),
	(93, 'essay/output', '{"kind":"output","text":"AN ESSAY ON TIDES IN 100 WORDS","attempt":0,"at":1798804017.7668548}'),
	(94, '/error', '{"kind":"error","type":"ModelError","message":"the provider is down","task":"essay","at":1798804017.7688606}'),
	(95, 'essay/0/0', '{"kind":"reply","text":"AN ESSAY ON \303\206R\303\230 IN 007 WORDS","finish":"stop","provider":"","model":"scripted","usage":{"total_tokens":25,"prompt_tokens":17,"completion_tokens":8,"successful_requests":1},"task":"essay","agent":"Writer","start":1798804017.7698874,"end":1798804017.771856}'),
	(95, 'essay/output', '{"kind":"output","text":"AN ESSAY ON \303\206R\303\230 IN 007 WORDS","attempt":0,"at":1798804017.7719097}');


--
-- Data for Name: owners; Type: TABLE DATA; Schema: crewrt; Owner: -
--

INSERT INTO crewrt.owners VALUES
	('03625d655a1ecc03', '2027-01-01 11:47:04.881503+00', 7),
	('4a5c9ad91432704a', '2027-01-01 11:47:05.361265+00', 3),
	('14394d1acc673da3', '2027-01-01 11:47:05.827234+00', 3),
	('b334e1651fbca85b', '2027-01-01 11:47:06.325475+00', 6),
	('576a98dbb153d621', '2027-01-01 11:47:07.227062+00', 461),
	('c10d3949d14ee129', '2027-01-01 11:47:07.774312+00', 9);


--
-- Data for Name: runs; Type: TABLE DATA; Schema: crewrt; Owner: -
--

INSERT INTO crewrt.runs OVERRIDING SYSTEM VALUE VALUES
	(12, 'killed_in_idempotent_tool', 'killed_in_idempotent_tool', NULL, 'running', 1798804015.3432765, 1798804015.3610742, '4a5c9ad91432704a', 1798804015356144403),
	(37, 'typed_and_skipped', 'typed_and_skipped', NULL, 'failed', 1798804016.607907, 1798804016.619815, NULL, 1798804016608080441),
	(13, 'killed_in_other_tool', 'killed_in_other_tool', NULL, 'running', 1798804015.809929, 1798804015.8270645, '14394d1acc673da3', 1798804015822212904),
	(1, 'outage', 'outage', NULL, 'failed', 1798804014.2447598, 1798804014.2774663, NULL, 1798804014268167837),
	(35, 'summarised_after_an_overflow', 'summarised_after_an_overflow', NULL, 'failed', 1798804016.572021, 1798804016.5816379, NULL, 1798804016572181695),
	(20, 'answered_and_refused', 'answered_and_refused', NULL, 'failed', 1798804016.3866494, 1798804016.3972535, NULL, 1798804016386813862),
	(2, 'retries_used_up', 'retries_used_up', NULL, 'failed', 1798804014.2859068, 1798804014.293453, NULL, 1798804014286055136),
	(14, 'killed_in_delegation', 'killed_in_delegation', NULL, 'running', 1798804016.279548, 1798804016.3252733, 'b334e1651fbca85b', 1798804016292031162),
	(3, 'model_refused', 'model_refused', NULL, 'failed', 1798804014.2995389, 1798804014.3038776, NULL, 1798804014299698476),
	(26, 'result_as_answer', 'result_as_answer', NULL, 'failed', 1798804016.4552665, 1798804016.4646838, NULL, 1798804016455452375),
	(4, 'budget_reached', 'budget_reached', NULL, 'failed', 1798804014.3095145, 1798804014.3173037, NULL, 1798804014309788001),
	(31, 'crew_planned', 'crew_planned', NULL, 'failed', 1798804016.528328, 1798804016.534644, NULL, 1798804016528507078),
	(15, 'paused_on_output', 'paused_on_output', NULL, 'paused', 1798804016.3336763, 1798804016.33973, NULL, 1798804016333850792),
	(5, 'budget_reached_with_no_usage', 'budget_reached_with_no_usage', NULL, 'failed', 1798804014.3225162, 1798804014.3274567, NULL, 1798804014322679852),
	(6, 'hook_failed_on_reply', 'hook_failed_on_reply', NULL, 'failed', 1798804014.3316343, 1798804014.3360245, NULL, 1798804014331786857),
	(16, 'paused_on_output_then_refused', 'paused_on_output_then_refused', NULL, 'paused', 1798804016.3444421, 1798804016.34864, NULL, 1798804016344611729),
	(7, 'hook_failed_on_tool_result', 'hook_failed_on_tool_result', NULL, 'failed', 1798804014.3407588, 1798804014.3465564, NULL, 1798804014340926231),
	(21, 'answered_and_not_yet_accepted', 'answered_and_not_yet_accepted', NULL, 'failed', 1798804016.4025514, 1798804016.411365, NULL, 1798804016408361037),
	(8, 'cancelled', 'cancelled', NULL, 'cancelled', 1798804014.3510978, 1798804014.3556883, NULL, 1798804014351270149),
	(17, 'paused_on_tool', 'paused_on_tool', NULL, 'paused', 1798804016.35318, 1798804016.3575299, NULL, 1798804016353335458),
	(45, 'task_removed', 'task_removed', NULL, 'failed', 1798804016.7150166, 1798804016.7275527, NULL, 1798804016723599733),
	(40, 'result_edited', 'result_edited', NULL, 'completed', 1798804016.6518216, 1798804016.662498, NULL, 1798804016651999734),
	(18, 'paused_on_tool_then_refused', 'paused_on_tool_then_refused', NULL, 'paused', 1798804016.3621502, 1798804016.3663592, NULL, 1798804016362308453),
	(9, 'outcome_already_told_as_unknown', 'outcome_already_told_as_unknown', NULL, 'failed', 1798804014.3603566, 1798804014.3698957, NULL, 1798804014366367137),
	(32, 'crew_planned_in_prose', 'crew_planned_in_prose', NULL, 'failed', 1798804016.5393121, 1798804016.5465977, NULL, 1798804016539512330),
	(27, 'last_call', 'last_call', NULL, 'failed', 1798804016.4701686, 1798804016.4802065, NULL, 1798804016470339215),
	(23, '78533a1a83d7a81b786af6543a9f60b6', 'inner', NULL, 'paused', 1798804016.4203575, 1798804016.4244022, NULL, 1798804016420486354),
	(11, 'killed_in_model_call', 'killed_in_model_call', NULL, 'running', 1798804014.858103, 1798804014.8813117, '03625d655a1ecc03', 1798804014870517358),
	(22, 'inner_crew_paused', 'inner_crew_paused', NULL, 'paused', 1798804016.4158826, 1798804016.425625, NULL, 1798804016416248356),
	(19, 'paused_on_one_call_of_four', 'paused_on_one_call_of_four', NULL, 'paused', 1798804016.3710911, 1798804016.3817573, NULL, 1798804016371256200),
	(24, 'cached_and_limited_tools', 'cached_and_limited_tools', NULL, 'failed', 1798804016.430846, 1798804016.438155, NULL, 1798804016431015768),
	(28, 'cut_off_replies', 'cut_off_replies', NULL, 'failed', 1798804016.485278, 1798804016.4910996, NULL, 1798804016485493550),
	(33, 'agent_planned', 'agent_planned', NULL, 'failed', 1798804016.5512102, 1798804016.556111, NULL, 1798804016551366902),
	(42, 'task_edited_before_the_upgrade', 'task_edited_before_the_upgrade', NULL, 'failed', 1798804016.6812947, 1798804016.6965208, NULL, 1798804016690207078),
	(25, 'failed_tools', 'failed_tools', NULL, 'failed', 1798804016.4433246, 1798804016.4504447, NULL, 1798804016443483609),
	(38, 'callbacks_half_done', 'callbacks_half_done', NULL, 'failed', 1798804016.624943, 1798804016.6340284, NULL, 1798804016625095012),
	(34, 'summarised_to_a_budget', 'summarised_to_a_budget', NULL, 'failed', 1798804016.5607212, 1798804016.5676165, NULL, 1798804016560883060),
	(29, 'managed', 'managed', NULL, 'failed', 1798804016.4962912, 1798804016.5079467, NULL, 1798804016496450377),
	(52, 'files', 'files', NULL, 'failed', 1798804016.7919502, 1798804016.7997012, NULL, 1798804016793344401),
	(36, 'completed', 'completed', NULL, 'completed', 1798804016.5869324, 1798804016.602903, NULL, 1798804016587095400),
	(41, 'result_half_edited', 'result_half_edited', NULL, 'failed', 1798804016.6671855, 1798804016.6764414, NULL, 1798804016667336113),
	(30, 'judged', 'judged', NULL, 'failed', 1798804016.5151186, 1798804016.5235047, NULL, 1798804016515282219),
	(39, 'output_files', 'output_files', NULL, 'failed', 1798804016.6386142, 1798804016.6473129, NULL, 1798804016638789908),
	(49, 'inputs_as_they_stood', 'inputs_as_they_stood', NULL, 'failed', 1798804016.765805, 1798804016.7711115, NULL, 1798804016766158288),
	(44, 'task_edited_after_the_upgrade', 'task_edited_after_the_upgrade', NULL, 'failed', 1798804016.7017148, 1798804016.7098017, NULL, 1798804016701910839),
	(58, 'queued', 'queued', NULL, 'queued', 1798804016.851004, 1798804016.851004, NULL, 1798804016851726101),
	(47, 'awkward_names', 'awkward_names', NULL, 'failed', 1798804016.7332587, 1798804016.7441359, NULL, 1798804016733507391),
	(50, 'same_id_and_inputs_again', 'same_id_and_inputs_again', NULL, 'failed', 1798804016.7760136, 1798804016.781027, NULL, 1798804016776367460),
	(51, 'failed_over_its_inputs', 'failed_over_its_inputs', NULL, 'failed', 1798804016.786103, 1798804016.7876377, NULL, 1798804016786267865),
	(53, 'other', 'other', NULL, 'completed', 1798804016.8050787, 1798804016.8097446, NULL, 1798804016805239639),
	(48, 'async_group', 'async_group', NULL, 'paused', 1798804016.7496486, 1798804016.7597737, NULL, 1798804016750137532),
	(61, 'batch-69a497edbe2dff6b', 'batch', NULL, 'completed', 1798804016.8743582, 1798804016.8783631, NULL, 1798804016874583662),
	(55, 'replay_stopped', 'replay_stopped', NULL, 'completed', 1798804016.8204546, 1798804016.8279293, NULL, 1798804016821066944),
	(54, 'context_from_another_crew', 'context_from_another_crew', NULL, 'failed', 1798804016.8113463, 1798804016.81581, NULL, 1798804016811488590),
	(62, 'batch-76d1959d7f646902', 'batch', NULL, 'failed', 1798804016.879429, 1798804016.8837621, NULL, 1798804016879606085),
	(57, 'replayed_after_the_upgrade', 'replayed_after_the_upgrade', NULL, 'completed', 1798804016.83693, 1798804016.8443663, NULL, 1798804016837542910),
	(56, '1a2d1130ebc090245843f1e', 'replay_stopped', NULL, 'failed', 1798804016.829173, 1798804016.8342304, NULL, 1798804016831023484),
	(59, 'batch-eefd7b4b74838bc3', 'batch', NULL, 'completed', 1798804016.8611588, 1798804016.8659377, NULL, 1798804016861333349),
	(60, 'batch-eefd7b4b74838bc3-2', 'batch', NULL, 'failed', 1798804016.8671231, 1798804016.871352, NULL, 1798804016867259906),
	(63, 'batch-0e468774e50a2677', 'batch', NULL, 'completed', 1798804016.8847544, 1798804016.888574, NULL, 1798804016884913399),
	(64, 'batch-6bea77a0aedb31c2', 'batch', NULL, 'failed', 1798804016.8896167, 1798804016.893975, NULL, 1798804016889802593),
	(65, 'batch-294e828b3a45e1e8', 'batch', NULL, 'completed', 1798804016.8950438, 1798804016.8988695, NULL, 1798804016895222966),
	(66, 'batch-9a25282d2e526bb3', 'batch', NULL, 'failed', 1798804016.8998888, 1798804016.9039452, NULL, 1798804016900066585),
	(67, 'named_crew_in_a_scope-scoped', 'named_crew_in_a_scope', 'ann', 'completed', 1798804016.9065351, 1798804016.9391024, NULL, 1798804016906721435),
	(68, 'named_crew_in_a_scope-unscoped', 'named_crew_in_a_scope', NULL, 'completed', 1798804016.9403908, 1798804016.9478984, NULL, 1798804016940546206),
	(69, 'named_crew_in_a_scope', 'named_crew_in_a_scope', 'ann', 'failed', 1798804016.9492297, 1798804016.9565058, NULL, 1798804016949415086),
	(87, 'lone_agent_in_no_scope', 'tests.released.scenarios.memories-01b08718', NULL, 'failed', 1798804017.1491308, 1798804017.1551836, NULL, 1798804017149291678),
	(79, 'with_an_embedder-scoped', 'with_an_embedder', 'ann', 'completed', 1798804017.047104, 1798804017.0774424, NULL, 1798804017047272489),
	(70, 'named_crew_in_no_scope-scoped', 'named_crew_in_no_scope', 'ann', 'completed', 1798804016.9611003, 1798804016.9683018, NULL, 1798804016961246543),
	(71, 'named_crew_in_no_scope-unscoped', 'named_crew_in_no_scope', NULL, 'completed', 1798804016.9694476, 1798804016.9766946, NULL, 1798804016969579716),
	(80, 'with_an_embedder-unscoped', 'with_an_embedder', NULL, 'completed', 1798804017.079138, 1798804017.0894907, NULL, 1798804017079289174),
	(72, 'named_crew_in_no_scope', 'named_crew_in_no_scope', NULL, 'failed', 1798804016.978123, 1798804016.9844587, NULL, 1798804016978269001),
	(88, 'lone_agent_with_its_own_memory-scoped', 'tests.released.scenarios.memories-df36193b', 'ann', 'completed', 1798804017.1597323, 1798804017.1683285, NULL, 1798804017159932185),
	(73, 'unnamed_crew_in_a_scope-scoped', 'tests.released.scenarios.memories-914cbc70', 'ann', 'completed', 1798804016.9890363, 1798804016.9971356, NULL, 1798804016989207954),
	(81, 'with_an_embedder', 'with_an_embedder', 'ann', 'failed', 1798804017.0908306, 1798804017.1006248, NULL, 1798804017090968118),
	(74, 'unnamed_crew_in_a_scope-unscoped', 'tests.released.scenarios.memories-914cbc70', NULL, 'completed', 1798804016.998448, 1798804017.0061386, NULL, 1798804016998595643),
	(93, '1a9cfaf807-81a1e9c73720b57f', 'team', NULL, 'completed', 1798804017.740459, 1798804017.7686164, NULL, 1798804017752565498),
	(75, 'unnamed_crew_in_a_scope', 'tests.released.scenarios.memories-914cbc70', 'ann', 'failed', 1798804017.0074532, 1798804017.0133452, NULL, 1798804017007609193),
	(82, 'lone_agent_in_a_scope-scoped', 'tests.released.scenarios.memories-954e6909', 'ann', 'completed', 1798804017.1050315, 1798804017.1122773, NULL, 1798804017105145465),
	(94, '1a9cfaf807-14796566c4d3043f', 'team', NULL, 'failed', 1798804017.7416108, 1798804017.7695704, NULL, 1798804017756065306),
	(76, 'unnamed_crew_in_no_scope-scoped', 'tests.released.scenarios.memories-3d409285', 'ann', 'completed', 1798804017.017759, 1798804017.0253332, NULL, 1798804017017879659),
	(89, 'lone_agent_with_its_own_memory-unscoped', 'tests.released.scenarios.memories-df36193b', NULL, 'completed', 1798804017.1696904, 1798804017.177798, NULL, 1798804017169845714),
	(83, 'lone_agent_in_a_scope-unscoped', 'tests.released.scenarios.memories-954e6909', NULL, 'completed', 1798804017.1135378, 1798804017.1202867, NULL, 1798804017113670924),
	(77, 'unnamed_crew_in_no_scope-unscoped', 'tests.released.scenarios.memories-3d409285', NULL, 'completed', 1798804017.0266757, 1798804017.034357, NULL, 1798804017026828118),
	(95, '1a9cfaf807-80564ae6670755b3', 'team', NULL, 'completed', 1798804017.741728, 1798804017.7741253, NULL, 1798804017757118912),
	(78, 'unnamed_crew_in_no_scope', 'tests.released.scenarios.memories-3d409285', NULL, 'failed', 1798804017.0356708, 1798804017.041808, NULL, 1798804017035830517),
	(84, 'lone_agent_in_a_scope', 'tests.released.scenarios.memories-954e6909', 'ann', 'failed', 1798804017.121469, 1798804017.1267824, NULL, 1798804017121604299),
	(90, 'lone_agent_with_its_own_memory', 'tests.released.scenarios.memories-df36193b', 'ann', 'failed', 1798804017.1791842, 1798804017.1848934, NULL, 1798804017179336626),
	(85, 'lone_agent_in_no_scope-scoped', 'tests.released.scenarios.memories-01b08718', 'ann', 'completed', 1798804017.1307662, 1798804017.1386085, NULL, 1798804017130914973),
	(86, 'lone_agent_in_no_scope-unscoped', 'tests.released.scenarios.memories-01b08718', NULL, 'completed', 1798804017.1399126, 1798804017.1476586, NULL, 1798804017140053617),
	(91, 'memory_half_saved', 'memory_half_saved', 'bo', 'failed', 1798804017.1930184, 1798804017.2055995, NULL, 1798804017193166995),
	(92, 'knowledge', 'knowledge', 'ann', 'failed', 1798804017.210354, 1798804017.2268698, NULL, 1798804017210544092);


--
-- Data for Name: version; Type: TABLE DATA; Schema: crewrt; Owner: -
--

INSERT INTO crewrt.version VALUES
	(1);


--
-- Data for Name: entries; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.entries VALUES
	(4294967296, 4294967296, 1, '083ef57f7e086eafd3e95625add97581', 26, 'Do <A>. The kettle.', '"named_crew_in_a_scope-scoped"', '{}', 0.5, 1798804016.9355552),
	(8589934592, 8589934592, 2, '73e581282fba1178401f9596602d471d', 28, 'Do <A>. The kettle.', '"named_crew_in_a_scope-unscoped"', '{}', 0.5, 1798804016.9461024),
	(12884901888, 12884901888, 3, '083ef57f7e086eafd3e95625add97581', 26, 'Do <A>. The kettle.', '"named_crew_in_no_scope-scoped"', '{}', 0.5, 1798804016.9663882),
	(17179869184, 17179869184, 4, '73e581282fba1178401f9596602d471d', 28, 'Do <A>. The kettle.', '"named_crew_in_no_scope-unscoped"', '{}', 0.5, 1798804016.9747233),
	(21474836480, 21474836480, 5, '083ef57f7e086eafd3e95625add97581', 26, 'Do <A>. The kettle.', '"unnamed_crew_in_a_scope-scoped"', '{}', 0.5, 1798804016.9950275),
	(25769803776, 25769803776, 6, '73e581282fba1178401f9596602d471d', 28, 'Do <A>. The kettle.', '"unnamed_crew_in_a_scope-unscoped"', '{}', 0.5, 1798804017.0039623),
	(30064771072, 30064771072, 7, '083ef57f7e086eafd3e95625add97581', 26, 'Do <A>. The kettle.', '"unnamed_crew_in_no_scope-scoped"', '{}', 0.5, 1798804017.0232153),
	(34359738368, 34359738368, 8, '73e581282fba1178401f9596602d471d', 28, 'Do <A>. The kettle.', '"unnamed_crew_in_no_scope-unscoped"', '{}', 0.5, 1798804017.0320683),
	(38654705664, 38654705664, 9, '083ef57f7e086eafd3e95625add97581', 26, 'Do <A>. The kettle.', '"with_an_embedder-scoped"', '{}', 0.5, 1798804017.0531147),
	(42949672960, 42949672960, 10, '73e581282fba1178401f9596602d471d', 28, 'Do <A>. The kettle.', '"with_an_embedder-unscoped"', '{}', 0.5, 1798804017.0848389),
	(47244640256, 47244640256, 11, '69d9a27a015060f3cfc6645b7e892d45', 26, 'Do <M>. The kettle.', '"lone_agent_in_a_scope-scoped"', '{}', 0.5, 1798804017.1103835),
	(51539607552, 51539607552, 12, 'abe3cf655c23bb4637b5050e2d8d602c', 28, 'Do <M>. The kettle.', '"lone_agent_in_a_scope-unscoped"', '{}', 0.5, 1798804017.1184487),
	(55834574848, 55834574848, 13, '69d9a27a015060f3cfc6645b7e892d45', 26, 'Do <M>. The kettle.', '"lone_agent_in_no_scope-scoped"', '{}', 0.5, 1798804017.136396),
	(60129542144, 60129542144, 14, 'abe3cf655c23bb4637b5050e2d8d602c', 28, 'Do <M>. The kettle.', '"lone_agent_in_no_scope-unscoped"', '{}', 0.5, 1798804017.1452935),
	(64424509440, 64424509440, 15, '69d9a27a015060f3cfc6645b7e892d45', 26, 'Do <M>. The kettle.', '"lone_agent_with_its_own_memory-scoped"', '{}', 0.5, 1798804017.166276),
	(68719476736, 68719476736, 16, 'abe3cf655c23bb4637b5050e2d8d602c', 28, 'Do <M>. The kettle.', '"lone_agent_with_its_own_memory-unscoped"', '{}', 0.5, 1798804017.1755912),
	(73014444032, 73014444032, 17, 'c1496582f86021cbfed9953bf0578b38', 12, '', 'null', '{"categories":["food"],"metadata":{"by":"Bo"}}', 0.9, 1798804017.189167),
	(73014444033, 73014444033, 17, '94c5e5ce1a5ec1409f24d6e25257b280', 12, 'Do <A>.', '"memory_half_saved"', '{}', 0.5, 1798804017.1994948),
	(81604378624, 81604378654, 19, '46673f3e098d2240aefc0b283372dec9', 8303, 'manual', 'null', '{"metadata": {"scope": "ann"}}', 0.5, 1798804017.2131302);


--
-- Data for Name: owners; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.owners VALUES
	('a32e85155ab7c727', '2027-01-01 11:47:07.214421+00', 25);


--
-- Data for Name: passages; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.passages VALUES
	(4294967296, 4294967296, 0, 'Ann''s kettle was refunded.', 'kettl do a the ann kettl refund s was'),
	(8589934592, 8589934592, 0, 'Every kettle has a warranty.', 'kettl do a the everi kettl warranti a has'),
	(12884901888, 12884901888, 0, 'Ann''s kettle was refunded.', 'kettl do a the ann kettl refund s was'),
	(17179869184, 17179869184, 0, 'Every kettle has a warranty.', 'kettl do a the everi kettl warranti a has'),
	(21474836480, 21474836480, 0, 'Ann''s kettle was refunded.', 'kettl do a the ann kettl refund s was'),
	(25769803776, 25769803776, 0, 'Every kettle has a warranty.', 'kettl do a the everi kettl warranti a has'),
	(30064771072, 30064771072, 0, 'Ann''s kettle was refunded.', 'kettl do a the ann kettl refund s was'),
	(34359738368, 34359738368, 0, 'Every kettle has a warranty.', 'kettl do a the everi kettl warranti a has'),
	(38654705664, 38654705664, 0, 'Ann''s kettle was refunded.', 'kettl do a the ann kettl refund s was'),
	(42949672960, 42949672960, 0, 'Every kettle has a warranty.', 'kettl do a the everi kettl warranti a has'),
	(47244640256, 47244640256, 0, 'Ann''s kettle was refunded.', 'kettl do the m ann kettl refund s was'),
	(51539607552, 51539607552, 0, 'Every kettle has a warranty.', 'kettl do the m everi kettl warranti a has'),
	(55834574848, 55834574848, 0, 'Ann''s kettle was refunded.', 'kettl do the m ann kettl refund s was'),
	(60129542144, 60129542144, 0, 'Every kettle has a warranty.', 'kettl do the m everi kettl warranti a has'),
	(64424509440, 64424509440, 0, 'Ann''s kettle was refunded.', 'kettl do the m ann kettl refund s was'),
	(68719476736, 68719476736, 0, 'Every kettle has a warranty.', 'kettl do the m everi kettl warranti a has'),
	(73014444032, 73014444032, 0, 'Herons fish.', 'heron fish'),
	(73014444033, 73014444033, 0, 'Herons nest.', 'do a heron nest'),
	(81604378624, 81604378624, 0, 'Descale the kettle monthly.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual descal kettl month filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and the'),
	(81604378625, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378626, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378627, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378628, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378629, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378630, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378631, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378632, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378633, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378634, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378635, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378636, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378637, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378638, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378639, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378640, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378641, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378642, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378643, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378644, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378645, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378646, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378647, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378648, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378649, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378650, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378651, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378652, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378653, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler and'),
	(81604378654, 81604378624, 132, 'Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Filler, filler and more filler.

Mugs are washed by hand.', 'manual filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler filler filler more filler mug wash hand and are by');


--
-- Data for Name: shelves; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.shelves OVERRIDING SYSTEM VALUE VALUES
	(1, 'memory', '"ann"', '"named_crew_in_a_scope"', '""', 'd6e03c6eca5be808', 1),
	(2, 'memory', 'null', '"named_crew_in_a_scope"', '""', '7d109c5234a6c2ce', 1),
	(3, 'memory', '"ann"', '"named_crew_in_no_scope"', '""', 'f65ca4f2562438b2', 1),
	(4, 'memory', 'null', '"named_crew_in_no_scope"', '""', '063c8a0dcda3a7ac', 1),
	(5, 'memory', '"ann"', '"tests.released.scenarios.memories-914cbc70"', '""', '61053f940b68fa95', 1),
	(6, 'memory', 'null', '"tests.released.scenarios.memories-914cbc70"', '""', 'b8c808778153c608', 1),
	(7, 'memory', '"ann"', '"tests.released.scenarios.memories-3d409285"', '""', '75a35277ed6d2387', 1),
	(8, 'memory', 'null', '"tests.released.scenarios.memories-3d409285"', '""', '1c2ba25553696a02', 1),
	(9, 'memory', '"ann"', '"with_an_embedder"', '""', '0aca5bb6fe88a29c', 1),
	(10, 'memory', 'null', '"with_an_embedder"', '""', 'acab8770e81a66b0', 1),
	(11, 'memory', '"ann"', '"tests.released.scenarios.memories-954e6909"', '""', '85288909548036e6', 1),
	(12, 'memory', 'null', '"tests.released.scenarios.memories-954e6909"', '""', '1cfe758fca9d8f63', 1),
	(13, 'memory', '"ann"', '"tests.released.scenarios.memories-01b08718"', '""', '6433cda71ff33207', 1),
	(14, 'memory', 'null', '"tests.released.scenarios.memories-01b08718"', '""', 'e92b6f9b2c10c133', 1),
	(15, 'memory', '"ann"', '"tests.released.scenarios.memories-df36193b"', '"Clerk of lone_agent_with_its_own_memory"', 'b937534687250d91', 1),
	(16, 'memory', 'null', '"tests.released.scenarios.memories-df36193b"', '"Clerk of lone_agent_with_its_own_memory"', 'eeee89bb5449abfc', 1),
	(17, 'memory', '"bo"', '""', '"birds"', '28fe46dfeda04c69', 2),
	(19, 'knowledge', 'null', '"knowledge"', '""', '749fe904df4c6908', 31);


--
-- Data for Name: spaces; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.spaces OVERRIDING SYSTEM VALUE VALUES
	(1, 'letter_counts', '[0.4500351603704096, 0.7875615306482168, 0.1125087900926024, 0.3375263702778072, 0.2250175801852048]');


--
-- Data for Name: vectors; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.vectors VALUES
	(38654705664, 1, '{0.22792116,0.91168463,0.11396058,0.22792116,0.22792116}'),
	(42949672960, 1, '{0.559017,0.78262377,0.1118034,0.2236068,0.1118034}');


--
-- Data for Name: version; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.version VALUES
	(1);


--
-- Data for Name: words; Type: TABLE DATA; Schema: crewrt_memory; Owner: -
--

INSERT INTO crewrt_memory.words VALUES
	('a', 4294967296),
	('kettl', 4294967296),
	('do', 4294967296),
	('s', 4294967296),
	('refund', 4294967296),
	('ann', 4294967296),
	('the', 4294967296),
	('was', 4294967296),
	('has', 8589934592),
	('a', 8589934592),
	('kettl', 8589934592),
	('do', 8589934592),
	('warranti', 8589934592),
	('the', 8589934592),
	('everi', 8589934592),
	('a', 12884901888),
	('kettl', 12884901888),
	('do', 12884901888),
	('s', 12884901888),
	('refund', 12884901888),
	('ann', 12884901888),
	('the', 12884901888),
	('was', 12884901888),
	('has', 17179869184),
	('a', 17179869184),
	('kettl', 17179869184),
	('do', 17179869184),
	('warranti', 17179869184),
	('the', 17179869184),
	('everi', 17179869184),
	('a', 21474836480),
	('kettl', 21474836480),
	('do', 21474836480),
	('s', 21474836480),
	('refund', 21474836480),
	('ann', 21474836480),
	('the', 21474836480),
	('was', 21474836480),
	('has', 25769803776),
	('a', 25769803776),
	('kettl', 25769803776),
	('do', 25769803776),
	('warranti', 25769803776),
	('the', 25769803776),
	('everi', 25769803776),
	('a', 30064771072),
	('kettl', 30064771072),
	('do', 30064771072),
	('s', 30064771072),
	('refund', 30064771072),
	('ann', 30064771072),
	('the', 30064771072),
	('was', 30064771072),
	('has', 34359738368),
	('a', 34359738368),
	('kettl', 34359738368),
	('do', 34359738368),
	('warranti', 34359738368),
	('the', 34359738368),
	('everi', 34359738368),
	('a', 38654705664),
	('kettl', 38654705664),
	('do', 38654705664),
	('s', 38654705664),
	('refund', 38654705664),
	('ann', 38654705664),
	('the', 38654705664),
	('was', 38654705664),
	('has', 42949672960),
	('a', 42949672960),
	('kettl', 42949672960),
	('do', 42949672960),
	('warranti', 42949672960),
	('the', 42949672960),
	('everi', 42949672960),
	('m', 47244640256),
	('kettl', 47244640256),
	('do', 47244640256),
	('s', 47244640256),
	('refund', 47244640256),
	('ann', 47244640256),
	('the', 47244640256),
	('was', 47244640256),
	('has', 51539607552),
	('a', 51539607552),
	('m', 51539607552),
	('kettl', 51539607552),
	('do', 51539607552),
	('warranti', 51539607552),
	('the', 51539607552),
	('everi', 51539607552),
	('m', 55834574848),
	('kettl', 55834574848),
	('do', 55834574848),
	('s', 55834574848),
	('refund', 55834574848),
	('ann', 55834574848),
	('the', 55834574848),
	('was', 55834574848),
	('has', 60129542144),
	('a', 60129542144),
	('m', 60129542144),
	('kettl', 60129542144),
	('do', 60129542144),
	('warranti', 60129542144),
	('the', 60129542144),
	('everi', 60129542144),
	('m', 64424509440),
	('kettl', 64424509440),
	('do', 64424509440),
	('s', 64424509440),
	('refund', 64424509440),
	('ann', 64424509440),
	('the', 64424509440),
	('was', 64424509440),
	('has', 68719476736),
	('a', 68719476736),
	('m', 68719476736),
	('kettl', 68719476736),
	('do', 68719476736),
	('warranti', 68719476736),
	('the', 68719476736),
	('everi', 68719476736),
	('fish', 73014444032),
	('heron', 73014444032),
	('nest', 73014444033),
	('heron', 73014444033),
	('a', 73014444033),
	('do', 73014444033),
	('manual', 81604378624),
	('kettl', 81604378624),
	('descal', 81604378624),
	('month', 81604378624),
	('and', 81604378624),
	('the', 81604378624),
	('filler', 81604378624),
	('more', 81604378624),
	('manual', 81604378625),
	('and', 81604378625),
	('filler', 81604378625),
	('more', 81604378625),
	('manual', 81604378626),
	('and', 81604378626),
	('filler', 81604378626),
	('more', 81604378626),
	('manual', 81604378627),
	('and', 81604378627),
	('filler', 81604378627),
	('more', 81604378627),
	('manual', 81604378628),
	('and', 81604378628),
	('filler', 81604378628),
	('more', 81604378628),
	('manual', 81604378629),
	('and', 81604378629),
	('filler', 81604378629),
	('more', 81604378629),
	('manual', 81604378630),
	('and', 81604378630),
	('filler', 81604378630),
	('more', 81604378630),
	('manual', 81604378631),
	('and', 81604378631),
	('filler', 81604378631),
	('more', 81604378631),
	('manual', 81604378632),
	('and', 81604378632),
	('filler', 81604378632),
	('more', 81604378632),
	('manual', 81604378633),
	('and', 81604378633),
	('filler', 81604378633),
	('more', 81604378633),
	('manual', 81604378634),
	('and', 81604378634),
	('filler', 81604378634),
	('more', 81604378634),
	('manual', 81604378635),
	('and', 81604378635),
	('filler', 81604378635),
	('more', 81604378635),
	('manual', 81604378636),
	('and', 81604378636),
	('filler', 81604378636),
	('more', 81604378636),
	('manual', 81604378637),
	('and', 81604378637),
	('filler', 81604378637),
	('more', 81604378637),
	('manual', 81604378638),
	('and', 81604378638),
	('filler', 81604378638),
	('more', 81604378638),
	('manual', 81604378639),
	('and', 81604378639),
	('filler', 81604378639),
	('more', 81604378639),
	('manual', 81604378640),
	('and', 81604378640),
	('filler', 81604378640),
	('more', 81604378640),
	('manual', 81604378641),
	('and', 81604378641),
	('filler', 81604378641),
	('more', 81604378641),
	('manual', 81604378642),
	('and', 81604378642),
	('filler', 81604378642),
	('more', 81604378642),
	('manual', 81604378643),
	('and', 81604378643),
	('filler', 81604378643),
	('more', 81604378643),
	('manual', 81604378644),
	('and', 81604378644),
	('filler', 81604378644),
	('more', 81604378644),
	('manual', 81604378645),
	('and', 81604378645),
	('filler', 81604378645),
	('more', 81604378645),
	('manual', 81604378646),
	('and', 81604378646),
	('filler', 81604378646),
	('more', 81604378646),
	('manual', 81604378647),
	('and', 81604378647),
	('filler', 81604378647),
	('more', 81604378647),
	('manual', 81604378648),
	('and', 81604378648),
	('filler', 81604378648),
	('more', 81604378648),
	('manual', 81604378649),
	('and', 81604378649),
	('filler', 81604378649),
	('more', 81604378649),
	('manual', 81604378650),
	('and', 81604378650),
	('filler', 81604378650),
	('more', 81604378650),
	('manual', 81604378651),
	('and', 81604378651),
	('filler', 81604378651),
	('more', 81604378651),
	('manual', 81604378652),
	('and', 81604378652),
	('filler', 81604378652),
	('more', 81604378652),
	('manual', 81604378653),
	('and', 81604378653),
	('filler', 81604378653),
	('more', 81604378653),
	('manual', 81604378654),
	('hand', 81604378654),
	('by', 81604378654),
	('mug', 81604378654),
	('and', 81604378654),
	('wash', 81604378654),
	('are', 81604378654),
	('filler', 81604378654),
	('more', 81604378654);


--
-- Name: runs_number_seq; Type: SEQUENCE SET; Schema: crewrt; Owner: -
--

SELECT pg_catalog.setval('crewrt.runs_number_seq', 95, true);


--
-- Name: shelves_id_seq; Type: SEQUENCE SET; Schema: crewrt_memory; Owner: -
--

SELECT pg_catalog.setval('crewrt_memory.shelves_id_seq', 19, true);


--
-- Name: spaces_id_seq; Type: SEQUENCE SET; Schema: crewrt_memory; Owner: -
--

SELECT pg_catalog.setval('crewrt_memory.spaces_id_seq', 1, true);


--
-- Name: entries entries_pkey; Type: CONSTRAINT; Schema: crewrt; Owner: -
--

ALTER TABLE ONLY crewrt.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (run, place);


--
-- Name: owners owners_pkey; Type: CONSTRAINT; Schema: crewrt; Owner: -
--

ALTER TABLE ONLY crewrt.owners
    ADD CONSTRAINT owners_pkey PRIMARY KEY (name);


--
-- Name: runs runs_id_key; Type: CONSTRAINT; Schema: crewrt; Owner: -
--

ALTER TABLE ONLY crewrt.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: crewrt; Owner: -
--

ALTER TABLE ONLY crewrt.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (number);


--
-- Name: entries entries_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (head);


--
-- Name: entries entries_shelf_id_key; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.entries
    ADD CONSTRAINT entries_shelf_id_key UNIQUE (shelf, id);


--
-- Name: owners owners_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.owners
    ADD CONSTRAINT owners_pkey PRIMARY KEY (name);


--
-- Name: passages passages_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (id);


--
-- Name: shelves shelves_kind_scope_crew_name_key; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.shelves
    ADD CONSTRAINT shelves_kind_scope_crew_name_key UNIQUE (kind, scope, crew, name);


--
-- Name: shelves shelves_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.shelves
    ADD CONSTRAINT shelves_pkey PRIMARY KEY (id);


--
-- Name: spaces spaces_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.spaces
    ADD CONSTRAINT spaces_pkey PRIMARY KEY (id);


--
-- Name: vectors vectors_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (passage, space);


--
-- Name: words words_pkey; Type: CONSTRAINT; Schema: crewrt_memory; Owner: -
--

ALTER TABLE ONLY crewrt_memory.words
    ADD CONSTRAINT words_pkey PRIMARY KEY (term, passage);


--
-- Name: runs_crew_number_idx; Type: INDEX; Schema: crewrt; Owner: -
--

CREATE INDEX runs_crew_number_idx ON crewrt.runs USING btree (crew, number);


--
-- Name: runs_scope_idx; Type: INDEX; Schema: crewrt; Owner: -
--

CREATE INDEX runs_scope_idx ON crewrt.runs USING btree (scope) WHERE (scope IS NOT NULL);


--
-- Name: entries_shelf_origin_idx; Type: INDEX; Schema: crewrt_memory; Owner: -
--

CREATE INDEX entries_shelf_origin_idx ON crewrt_memory.entries USING btree (shelf, origin);


--
-- PostgreSQL database dump complete
--
