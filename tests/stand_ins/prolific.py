"""A loopback HTTP server that behaves as Prolific's documents say, awkward parts included.

Import the `prolific` fixture into a test module, then:

    prolific.connect(project, lead)        stores the token that it accepts
    prolific.add("AWAITING REVIEW")        a submission to the study STUDY_ID
    prolific.add(study="c1", parent=ID)    one to a quota study, which lies in a child study
    prolific.set_codes([...])              the study's `completion_codes`, with their actions
    prolific.enter_code(submission_id, c)  the worker submits, and the code's actions run
    prolific.wait_three_weeks()            those asked to return do so, and the rest are approved
    prolific.fail_next(429, times=2)       errors, optionally only for paths that hold `on`
    prolific.stall_next("/pay/")           does the work, then never answers
    prolific.settle()                      carries out the bulk approvals accepted so far
    prolific.paid(submission_id)           the cents of each bonus that it got
"""

import json
import re
import threading
from decimal import Decimal, InvalidOperation
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

TOKEN = "stand-in-token-0123456789"
STUDY_ID = "5f" * 12
CATEGORIES = {"FAILED_CHECK", "LOW_EFFORT", "TOO_QUICKLY", "NO_DATA", "OTHER"}
ACTIONS = {"MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"}


def error(status, detail):
    return status, {"error": {"status": status, "error_code": 140000, "title": "Error", "detail": detail}}


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.studies = {STUDY_ID}
        self.submissions, self.bonuses, self.codes = {}, {}, {}
        # The spec does not say whether a quota study's list holds its children's submissions.
        self.lists_children = True
        self.keys, self.calls, self.faults, self.accepted, self.pauses = [], [], [], [], []
        self.largest_page = 20
        # What a study adds to its id, such as `reward` in cents and `currency_code`.
        self.terms = {}
        self.lock = threading.Lock()

    def connect(self, project, lead):
        from annotation.studies.platforms.keys import store_token

        store_token(project, TOKEN, actor=lead)

    def add(
        self, status="AWAITING REVIEW", *, id=None, participant=None, code=None, study=STUDY_ID, parent=None
    ):
        number = len(self.submissions) + 1
        submission = {
            "id": id or f"5e{number:022x}",
            "participant": participant or f"a1{number:022x}",
            "study_id": study,
            "parent_study_id": parent,
            "status": status,
            "entered_code": code,
            "bonus_payments": [],
            "return_requested": None,
        }
        self.studies |= {study, parent or study}
        self.submissions[submission["id"]] = submission
        return submission

    def set_codes(self, completion_codes):
        for each in completion_codes:
            for action in each["actions"]:
                assert action["action"] in ACTIONS
                assert action["action"] != "REQUEST_RETURN" or action["return_reason"]
        self.codes = {each["code"]: each["actions"] for each in completion_codes}

    def enter_code(self, id, code):
        submission = self.submissions[id]
        submission |= {"status": "AWAITING REVIEW", "entered_code": code}
        for action in self.codes.get(code, []):
            if action["action"] == "AUTOMATICALLY_APPROVE":
                submission["status"] = "APPROVED"
            elif action["action"] == "REQUEST_RETURN":
                self.request_return(id, {"request_return_reasons": [action["return_reason"]]})

    def wait_three_weeks(self):
        for submission in self.submissions.values():
            if submission["status"] == "AWAITING REVIEW":
                submission["status"] = "RETURNED" if submission["return_requested"] else "APPROVED"

    def approve_on_site(self, id):
        """The site can approve what the API's transition refuses."""
        if self.submissions[id]["status"] in ("AWAITING REVIEW", "TIMED-OUT", "RETURNED"):
            self.submissions[id]["status"] = "APPROVED"

    def fail_next(self, status, body=None, *, on="", times=1, headers=None):
        answer = (status, error(status, "It went wrong.")[1] if body is None else body, headers or {})
        self.faults += [(on, answer)] * times

    def stall_next(self, on="", *, after_working=True):
        self.faults.append((on, "work and stall" if after_working else "stall"))

    def settle(self):
        while self.accepted:
            submission = self.submissions[self.accepted.pop()]
            if submission["status"] == "AWAITING REVIEW":
                submission["status"] = "APPROVED"

    def paid(self, submission_id):
        return self.submissions[submission_id]["bonus_payments"]

    def count(self, part):
        return sum(part in path for _method, path in self.calls)

    def answer(self, method, path, query, body, authorization):
        if path == "/.well-known/study/jwks.json":
            return 200, {"keys": self.keys}
        if authorization != f"Token {TOKEN}":
            return error(401, "Authentication credentials were not provided.")
        if (found := re.fullmatch(r"/api/v1/studies/([\w-]+)/", path)) and found[1] in self.studies:
            return 200, {"id": found[1], **self.terms}
        for verb, pattern, view in [
            ("GET", "users/me", lambda: (200, {"id": "researcher"})),
            ("GET", "submissions", lambda: self.listing(query)),
            ("POST", "submissions/bulk-approve", lambda: self.bulk_approve(body)),
            ("POST", "submissions/bonus-payments", lambda: self.create_bonuses(body)),
            ("POST", r"bulk-bonus-payments/([\w-]+)/pay", self.pay),
            ("GET", r"submissions/([\w-]+)", lambda id: (200, self.submissions[id])),
            ("POST", r"submissions/([\w-]+)/transition", lambda id: self.transition(id, body)),
            ("POST", r"submissions/([\w-]+)/request-return", lambda id: self.request_return(id, body)),
        ]:
            if found := re.fullmatch(f"/api/v1/{pattern}/", path):
                if any(id not in self.submissions and id not in self.bonuses for id in found.groups()):
                    break
                return view(*found.groups()) if verb == method else error(405, "Method not allowed.")
        return error(404, "Not found.")

    def listing(self, query):
        if "study" not in query:
            return error(400, {"study": ["This field is required."]})
        size, page = min(int(query.get("page_size", 20)), self.largest_page), int(query.get("page", 1))
        rows = [
            {
                "id": row["id"],
                "participant_id": row["participant"],
                "status": row["status"],
                "study_code": row["entered_code"],
                "return_requested": row["return_requested"],
            }
            for row in self.submissions.values()
            if query["study"] in (row["study_id"], self.lists_children and row["parent_study_id"])
        ][(page - 1) * size : page * size]
        if query["study"] not in self.studies or (page > 1 and not rows):
            return error(404, "Not found.")
        return 200, {"results": rows}

    def bulk_approve(self, body):
        if unknown := [id for id in body["submission_ids"] if id not in self.submissions]:
            return error(400, [f"{id} was not found." for id in unknown])
        self.accepted += body["submission_ids"]
        return 200, "The request to bulk approve has been made successfully."

    def transition(self, id, body):
        submission = self.submissions[id]
        wanted = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[body["action"]]
        if wanted == "REJECTED":
            if len(body.get("message", "")) < 100 or body.get("rejection_category") not in CATEGORIES:
                return error(400, {"message": ["Give a category and at least 100 characters."]})
            submission["rejection"] = body
        if submission["status"] not in ("AWAITING REVIEW", wanted):
            return error(400, f"The submission is {submission['status']}.")
        submission["status"] = wanted
        return 200, submission

    def request_return(self, id, body):
        if not body.get("request_return_reasons"):
            return 400, {"message": "Invalid", "detail": "Give a reason."}
        self.submissions[id]["return_requested"] = "2026-01-01T00:00:00Z"
        self.submissions[id]["return_reasons"] = body["request_return_reasons"]
        return 200, self.submissions[id]

    def create_bonuses(self, body):
        study = body["study_id"]
        ours = [
            row for row in self.submissions.values() if study in (row["study_id"], row["parent_study_id"])
        ]
        known = {row[key]: row for row in ours for key in ("id", "participant")}
        try:
            lines = [line.split(",") for line in body["csv_bonuses"].splitlines()]
            cents = [(id, float(Decimal(amount) * 100)) for id, amount in lines]
        except (ValueError, InvalidOperation):
            return error(400, {"csv_bonuses": ["Each line needs an id and an amount."]})
        if strangers := [id for id, _amount in cents if id not in known]:
            return error(400, {"csv_bonuses": [f"Not in the study: {', '.join(strangers)}"]})
        id, amount = f"b0{len(self.bonuses):022x}", sum(amount for _id, amount in cents)
        self.bonuses[id] = [(known[who], amount) for who, amount in cents]
        costs = {"amount": amount, "fees": amount / 3, "vat": 0, "total_amount": amount + amount / 3}
        return 201, {"id": id, "study": body["study_id"], **costs}

    def pay(self, id):
        # As on Prolific, a second call pays everyone again.
        for submission, cents in self.bonuses[id]:
            submission["bonus_payments"].append(cents)
        return 202, "The request to pay the bonuses has been made successfully."


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        server, address = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        asked = (self.command, address.path, dict(parse_qsl(address.query)), sent)
        with server.lock:
            server.calls.append((self.command, address.path))
            due = next((fault for fault in server.faults if fault[0] in address.path), None)
            fault = server.faults.pop(server.faults.index(due))[1] if due else None
            answer = fault
            if fault in (None, "work and stall"):
                answer = (*server.answer(*asked, self.headers.get("Authorization")), {})
        if isinstance(fault, str):
            # Returns when the client gives up and closes the connection.
            self.rfile.read(1)
            return
        status, body, headers = answer
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = respond

    def log_message(self, *args):
        pass


@pytest.fixture
def prolific(settings, monkeypatch):
    """The client is aimed at the stand-in, and notes its pauses instead of taking them."""
    with StandIn() as server:
        settings.PROLIFIC_URL = server.url
        monkeypatch.setattr("annotation.studies.platforms.prolific.pause", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stall_next = server.stall_next

        def stall_briefly(*args, **options):
            monkeypatch.setattr("annotation.studies.platforms.prolific.TIMEOUT_SECONDS", 1)
            stall_next(*args, **options)

        server.stall_next = stall_briefly
        yield server
        server.shutdown()
