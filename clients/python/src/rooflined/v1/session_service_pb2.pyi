from rooflined.v1 import node_pb2 as _node_pb2
from rooflined.v1 import session_pb2 as _session_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BorrowRequest(_message.Message):
    __slots__ = ["cores_only", "lease_seconds", "scope"]
    CORES_ONLY_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    cores_only: bool
    lease_seconds: float
    scope: _session_pb2.Scope
    def __init__(self, scope: _Optional[_Union[_session_pb2.Scope, _Mapping]] = ..., cores_only: bool = ..., lease_seconds: _Optional[float] = ...) -> None: ...

class BorrowResponse(_message.Message):
    __slots__ = ["ending", "loan"]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    LOAN_FIELD_NUMBER: _ClassVar[int]
    ending: _session_pb2.Ending
    loan: _session_pb2.Loan
    def __init__(self, loan: _Optional[_Union[_session_pb2.Loan, _Mapping]] = ..., ending: _Optional[_Union[_session_pb2.Ending, str]] = ...) -> None: ...

class CloseSessionRequest(_message.Message):
    __slots__ = ["id"]
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class CloseSessionResponse(_message.Message):
    __slots__ = ["ended"]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    ended: SessionEnded
    def __init__(self, ended: _Optional[_Union[SessionEnded, _Mapping]] = ...) -> None: ...

class ListEventsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListEventsResponse(_message.Message):
    __slots__ = ["events", "microarchitecture"]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    MICROARCHITECTURE_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_session_pb2.NamedEvent]
    microarchitecture: str
    def __init__(self, microarchitecture: _Optional[str] = ..., events: _Optional[_Iterable[_Union[_session_pb2.NamedEvent, _Mapping]]] = ...) -> None: ...

class ListLoansRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListLoansResponse(_message.Message):
    __slots__ = ["loans"]
    LOANS_FIELD_NUMBER: _ClassVar[int]
    loans: _containers.RepeatedCompositeFieldContainer[_session_pb2.Loan]
    def __init__(self, loans: _Optional[_Iterable[_Union[_session_pb2.Loan, _Mapping]]] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ["sessions"]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[_session_pb2.Session]
    def __init__(self, sessions: _Optional[_Iterable[_Union[_session_pb2.Session, _Mapping]]] = ...) -> None: ...

class OpenSessionRequest(_message.Message):
    __slots__ = ["duration_seconds", "events", "lease_seconds", "per_cpu", "period_seconds", "scope", "turn"]
    DURATION_SECONDS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PERIOD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PER_CPU_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    duration_seconds: float
    events: _containers.RepeatedCompositeFieldContainer[_session_pb2.Event]
    lease_seconds: float
    per_cpu: bool
    period_seconds: float
    scope: _session_pb2.Scope
    turn: _session_pb2.Turn
    def __init__(self, events: _Optional[_Iterable[_Union[_session_pb2.Event, _Mapping]]] = ..., scope: _Optional[_Union[_session_pb2.Scope, _Mapping]] = ..., duration_seconds: _Optional[float] = ..., period_seconds: _Optional[float] = ..., lease_seconds: _Optional[float] = ..., per_cpu: bool = ..., turn: _Optional[_Union[_session_pb2.Turn, _Mapping]] = ...) -> None: ...

class OpenSessionResponse(_message.Message):
    __slots__ = ["ended", "opened", "reading"]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    OPENED_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    ended: SessionEnded
    opened: SessionOpened
    reading: _session_pb2.Reading
    def __init__(self, opened: _Optional[_Union[SessionOpened, _Mapping]] = ..., reading: _Optional[_Union[_session_pb2.Reading, _Mapping]] = ..., ended: _Optional[_Union[SessionEnded, _Mapping]] = ...) -> None: ...

class PlanSessionRequest(_message.Message):
    __slots__ = ["events", "scope"]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_session_pb2.Event]
    scope: _session_pb2.Scope
    def __init__(self, events: _Optional[_Iterable[_Union[_session_pb2.Event, _Mapping]]] = ..., scope: _Optional[_Union[_session_pb2.Scope, _Mapping]] = ...) -> None: ...

class PlanSessionResponse(_message.Message):
    __slots__ = ["socket_wide_refusal", "turns"]
    SOCKET_WIDE_REFUSAL_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    socket_wide_refusal: str
    turns: _containers.RepeatedCompositeFieldContainer[_session_pb2.Turn]
    def __init__(self, turns: _Optional[_Iterable[_Union[_session_pb2.Turn, _Mapping]]] = ..., socket_wide_refusal: _Optional[str] = ...) -> None: ...

class ReadSessionRequest(_message.Message):
    __slots__ = ["id", "next_turn"]
    ID_FIELD_NUMBER: _ClassVar[int]
    NEXT_TURN_FIELD_NUMBER: _ClassVar[int]
    id: int
    next_turn: _session_pb2.Turn
    def __init__(self, id: _Optional[int] = ..., next_turn: _Optional[_Union[_session_pb2.Turn, _Mapping]] = ...) -> None: ...

class ReadSessionResponse(_message.Message):
    __slots__ = ["reading", "turn_refusal"]
    READING_FIELD_NUMBER: _ClassVar[int]
    TURN_REFUSAL_FIELD_NUMBER: _ClassVar[int]
    reading: _session_pb2.Reading
    turn_refusal: str
    def __init__(self, reading: _Optional[_Union[_session_pb2.Reading, _Mapping]] = ..., turn_refusal: _Optional[str] = ...) -> None: ...

class RenewLeaseRequest(_message.Message):
    __slots__ = ["id"]
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class RenewLeaseResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ReturnLoanRequest(_message.Message):
    __slots__ = ["id"]
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class ReturnLoanResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class SessionEnded(_message.Message):
    __slots__ = ["ending", "totals", "unread"]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    UNREAD_FIELD_NUMBER: _ClassVar[int]
    ending: _session_pb2.Ending
    totals: _session_pb2.Reading
    unread: _session_pb2.Reading
    def __init__(self, ending: _Optional[_Union[_session_pb2.Ending, str]] = ..., totals: _Optional[_Union[_session_pb2.Reading, _Mapping]] = ..., unread: _Optional[_Union[_session_pb2.Reading, _Mapping]] = ...) -> None: ...

class SessionOpened(_message.Message):
    __slots__ = ["faults", "session", "simulated"]
    class FaultsEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: _node_pb2.Fault
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[_node_pb2.Fault, _Mapping]] = ...) -> None: ...
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    faults: _containers.MessageMap[int, _node_pb2.Fault]
    session: _session_pb2.Session
    simulated: bool
    def __init__(self, session: _Optional[_Union[_session_pb2.Session, _Mapping]] = ..., simulated: bool = ..., faults: _Optional[_Mapping[int, _node_pb2.Fault]] = ...) -> None: ...
