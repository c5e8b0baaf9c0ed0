from google.protobuf import timestamp_pb2 as _timestamp_pb2
from rooflined.v1 import figure_pb2 as _figure_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

COUNTER_UNIT_CORE: CounterUnit
COUNTER_UNIT_DATA_FABRIC: CounterUnit
COUNTER_UNIT_ENERGY: CounterUnit
COUNTER_UNIT_L3: CounterUnit
COUNTER_UNIT_UMC: CounterUnit
COUNTER_UNIT_UNSPECIFIED: CounterUnit
DESCRIPTOR: _descriptor.FileDescriptor
ENDING_CLIENT_GONE: Ending
ENDING_CLOSED: Ending
ENDING_COMPLETED: Ending
ENDING_CPUS_LOST: Ending
ENDING_DAEMON_STOPPED: Ending
ENDING_LEASE_EXPIRED: Ending
ENDING_UNSPECIFIED: Ending

class Count(_message.Message):
    __slots__ = ["channel", "cpu", "event", "figure", "socket", "turn_seconds"]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    CPU_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    FIGURE_FIELD_NUMBER: _ClassVar[int]
    SOCKET_FIELD_NUMBER: _ClassVar[int]
    TURN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    channel: int
    cpu: int
    event: int
    figure: _figure_pb2.Figure
    socket: int
    turn_seconds: float
    def __init__(self, event: _Optional[int] = ..., socket: _Optional[int] = ..., channel: _Optional[int] = ..., cpu: _Optional[int] = ..., figure: _Optional[_Union[_figure_pb2.Figure, _Mapping]] = ..., turn_seconds: _Optional[float] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ["fields", "name"]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    fields: EventFields
    name: str
    def __init__(self, name: _Optional[str] = ..., fields: _Optional[_Union[EventFields, _Mapping]] = ...) -> None: ...

class EventFields(_message.Message):
    __slots__ = ["cmask", "edge", "event", "exclude_kernel", "exclude_user", "inv", "umask", "unit"]
    CMASK_FIELD_NUMBER: _ClassVar[int]
    EDGE_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_KERNEL_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_USER_FIELD_NUMBER: _ClassVar[int]
    INV_FIELD_NUMBER: _ClassVar[int]
    UMASK_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    cmask: int
    edge: bool
    event: int
    exclude_kernel: bool
    exclude_user: bool
    inv: bool
    umask: int
    unit: CounterUnit
    def __init__(self, unit: _Optional[_Union[CounterUnit, str]] = ..., event: _Optional[int] = ..., umask: _Optional[int] = ..., edge: bool = ..., inv: bool = ..., cmask: _Optional[int] = ..., exclude_user: bool = ..., exclude_kernel: bool = ...) -> None: ...

class Loan(_message.Message):
    __slots__ = ["constraint", "cpus", "id", "job_id", "lease_seconds", "sockets", "start_time", "uid"]
    CONSTRAINT_FIELD_NUMBER: _ClassVar[int]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SOCKETS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    constraint: str
    cpus: str
    id: int
    job_id: str
    lease_seconds: float
    sockets: _containers.RepeatedScalarFieldContainer[int]
    start_time: _timestamp_pb2.Timestamp
    uid: int
    def __init__(self, id: _Optional[int] = ..., uid: _Optional[int] = ..., job_id: _Optional[str] = ..., cpus: _Optional[str] = ..., sockets: _Optional[_Iterable[int]] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., constraint: _Optional[str] = ..., lease_seconds: _Optional[float] = ...) -> None: ...

class NamedEvent(_message.Message):
    __slots__ = ["always_on", "description", "fields", "name", "unit"]
    ALWAYS_ON_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    always_on: bool
    description: str
    fields: EventFields
    name: str
    unit: CounterUnit
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., unit: _Optional[_Union[CounterUnit, str]] = ..., fields: _Optional[_Union[EventFields, _Mapping]] = ..., always_on: bool = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ["counts", "end_seconds", "start_seconds"]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    END_SECONDS_FIELD_NUMBER: _ClassVar[int]
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    counts: _containers.RepeatedCompositeFieldContainer[Count]
    end_seconds: float
    start_seconds: float
    def __init__(self, start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., counts: _Optional[_Iterable[_Union[Count, _Mapping]]] = ...) -> None: ...

class Scope(_message.Message):
    __slots__ = ["cpus", "job_id", "sockets"]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    SOCKETS_FIELD_NUMBER: _ClassVar[int]
    cpus: str
    job_id: str
    sockets: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, cpus: _Optional[str] = ..., sockets: _Optional[_Iterable[int]] = ..., job_id: _Optional[str] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ["cpus", "events", "id", "job_id", "lease_seconds", "sockets", "start_time", "uid"]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SOCKETS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    cpus: str
    events: _containers.RepeatedScalarFieldContainer[str]
    id: int
    job_id: str
    lease_seconds: float
    sockets: _containers.RepeatedScalarFieldContainer[int]
    start_time: _timestamp_pb2.Timestamp
    uid: int
    def __init__(self, id: _Optional[int] = ..., uid: _Optional[int] = ..., job_id: _Optional[str] = ..., cpus: _Optional[str] = ..., sockets: _Optional[_Iterable[int]] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., events: _Optional[_Iterable[str]] = ..., lease_seconds: _Optional[float] = ...) -> None: ...

class Turn(_message.Message):
    __slots__ = ["events"]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, events: _Optional[_Iterable[int]] = ...) -> None: ...

class CounterUnit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Ending(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
