(* The PLC's side of station's register map, version 1. docs/plc.md has the map and the rules.

   Call one instance of StationBoard once in every scan of a cyclic task. It is IEC 61131-3
   Structured Text with no library, and it relies on unsigned arithmetic wrapping round. *)

VAR_GLOBAL CONSTANT
    MAP_VERSION : UINT := 1;
    LAST_OUTPUT : DINT := 383;
    LAST_LAMP : DINT := 63;
    LAST_LANE : DINT := 3;
    LAST_ENTRY : DINT := 1023;          (* of the queue *)
    LAST_EVENT : DINT := 255;           (* of those that wait to be read *)
    RECORDS : DINT := 11;               (* in a block, after its header *)
    PLC_BLOCK : DINT := 120;
    UNKNOWN : UINT := 65535;

    STOP_DEBOUNCE_US : UDINT := 1000;
    LONGEST_PULSE : UINT := 20000;      (* in 100 us *)
    HALTED_US : UDINT := 250000;        (* a longer gap between two scans counts as a restart *)

    ROLE_UNUSED : UINT := 0;
    ROLE_TRIGGER : UINT := 2;
    ROLE_TRANSFER : UINT := 3;
    FIRED : UINT := 0;
    MISSED : UINT := 1;
    REFUSED : UINT := 2;
    CANCELLED : UINT := 3;
    EVENT_STATUS : UINT := 32;
    EVENT_EYE : UINT := 33;
    EVENT_OUTCOME : UINT := 34;
    EVENT_WEIGHT : UINT := 35;
    EVENT_BUTTON : UINT := 36;
END_VAR

TYPE Wired : STRUCT
    Role : UINT;
    PulseUs : UDINT;
    Offset : UDINT;
    HoldUs : UDINT;
    OnSince : UDINT;
END_STRUCT; END_TYPE

TYPE Entry : STRUCT
    Number : DINT;                      (* of its output *)
    Tag : UINT;
    Place : UDINT;
    Holding : BOOL;                     (* a transfer push that has reached its place *)
    HeldSince : UDINT;
    Released : BOOL;
END_STRUCT; END_TYPE

TYPE Happening : STRUCT
    Kind : UINT;
    Place : UDINT;
    Micros : UDINT;
    A : UINT;
    B : UINT;
    C : UINT;
END_STRUCT; END_TYPE

TYPE Sorter : STRUCT
    Now : UDINT;
    Position : UDINT;
    Session : UDINT;
    Armed : BOOL;
    Feed : BOOL;
    Entered : BOOL;                     (* the fruit in the photo-eye came while it was armed *)
    Wiring : ARRAY[0..LAST_OUTPUT] OF Wired;
    IsOn : ARRAY[0..LAST_OUTPUT] OF BOOL;
    OnList : ARRAY[0..LAST_OUTPUT] OF DINT;
    OnCount : DINT;
    Queue : ARRAY[0..LAST_ENTRY] OF Entry;      (* the nearest last, so a scan looks at few *)
    Queued : DINT;
    Events : ARRAY[0..LAST_EVENT] OF Happening; (* a ring *)
    Oldest : DINT;
    OldestNumber : UINT;
    Waiting : DINT;
END_STRUCT; END_TYPE

(* How far Place is beyond Here, the shorter way round. *)
FUNCTION Ahead : DINT
VAR_INPUT Place : UDINT; Here : UDINT; END_VAR
    Ahead := DWORD_TO_DINT(UDINT_TO_DWORD(Place - Here));
END_FUNCTION

FUNCTION Joined : UDINT
VAR_INPUT High : UINT; Low : UINT; END_VAR
    Joined := UINT_TO_UDINT(High) * 65536 + UINT_TO_UDINT(Low);
END_FUNCTION

FUNCTION HighWord : UINT
VAR_INPUT Value : UDINT; END_VAR
    HighWord := UDINT_TO_UINT(Value / 65536);
END_FUNCTION

FUNCTION LowWord : UINT
VAR_INPUT Value : UDINT; END_VAR
    LowWord := UDINT_TO_UINT(Value MOD 65536);
END_FUNCTION

FUNCTION CheckWord : UINT
VAR_IN_OUT Words : ARRAY[0..9] OF UINT; END_VAR
VAR_INPUT Seed : UINT; END_VAR
VAR i : DINT; Sum : UDINT; END_VAR
    Sum := UINT_TO_UDINT(Seed) + 1;
    FOR i := 0 TO 8 DO
        Sum := (31 * Sum + UINT_TO_UDINT(Words[i])) MOD 65536;
    END_FOR;
    CheckWord := LowWord(Sum);
END_FUNCTION

(* Copy a record before testing it, since Modbus may write it at any time. TRUE if it is sound. *)
FUNCTION TakeRecord : BOOL
VAR_IN_OUT Registers : ARRAY[0..239] OF UINT; Words : ARRAY[0..9] OF UINT; END_VAR
VAR_INPUT Start : DINT; Seed : UINT; END_VAR
VAR i : DINT; END_VAR
    FOR i := 0 TO 9 DO
        Words[i] := Registers[Start + i];
    END_FOR;
    TakeRecord := Words[9] = CheckWord(Words, Seed);
END_FUNCTION

FUNCTION PutRecord : BOOL
VAR_IN_OUT Registers : ARRAY[0..239] OF UINT; Words : ARRAY[0..9] OF UINT; END_VAR
VAR_INPUT Start : DINT; Seed : UINT; END_VAR
VAR i : DINT; END_VAR
    Words[9] := CheckWord(Words, Seed);
    FOR i := 0 TO 9 DO
        Registers[Start + i] := Words[i];
    END_FOR;
END_FUNCTION

(* The feeder stops and nothing more is scheduled, but the queue runs on. *)
FUNCTION EndSession : BOOL
VAR_IN_OUT S : Sorter; END_VAR
    S.Session := 0;
    S.Feed := FALSE;
    S.Waiting := 0;
END_FUNCTION

FUNCTION Disarm : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR i : DINT; END_VAR
    S.Armed := FALSE;
    S.Feed := FALSE;
    S.Entered := FALSE;
    S.Queued := 0;
    FOR i := 0 TO S.OnCount - 1 DO
        S.IsOn[S.OnList[i]] := FALSE;
    END_FOR;
    S.OnCount := 0;
END_FUNCTION

FUNCTION Report : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR_INPUT Kind : UINT; Place : UDINT; Micros : UDINT; A : UINT; B : UINT; C : UINT; END_VAR
VAR i : DINT; END_VAR
    IF S.Waiting > LAST_EVENT THEN
        EndSession(S);                  (* or the station would have a gap in its account *)
    ELSIF S.Session <> 0 THEN
        i := (S.Oldest + S.Waiting) MOD (LAST_EVENT + 1);
        S.Events[i].Kind := Kind;
        S.Events[i].Place := Place;
        S.Events[i].Micros := Micros;
        S.Events[i].A := A;
        S.Events[i].B := B;
        S.Events[i].C := C;
        S.Waiting := S.Waiting + 1;
    END_IF;
END_FUNCTION

FUNCTION Outcome : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR_INPUT Number : DINT; Tag : UINT; Result : UINT; END_VAR
    Report(S, EVENT_OUTCOME, S.Position, S.Now, Tag, DINT_TO_UINT(Number), Result);
END_FUNCTION

FUNCTION Enqueue : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR_INPUT Number : DINT; Tag : UINT; Place : UDINT; END_VAR
VAR i : DINT; InUse : BOOL; END_VAR
    IF Number <= LAST_OUTPUT THEN
        InUse := S.Wiring[Number].Role <> ROLE_UNUSED;
    END_IF;
    IF NOT (S.Armed AND InUse) OR S.Queued > LAST_ENTRY THEN
        Outcome(S, Number, Tag, REFUSED);
    ELSIF Ahead(Place, S.Position) < 0 THEN
        Outcome(S, Number, Tag, MISSED);
    ELSE
        i := S.Queued;
        WHILE i > 0 DO
            IF Ahead(S.Queue[i - 1].Place, Place) > 0 THEN EXIT; END_IF;
            S.Queue[i] := S.Queue[i - 1];
            i := i - 1;
        END_WHILE;
        S.Queue[i].Number := Number;
        S.Queue[i].Tag := Tag;
        S.Queue[i].Place := Place;
        S.Queue[i].Holding := FALSE;
        S.Queue[i].Released := FALSE;
        S.Queued := S.Queued + 1;
    END_IF;
END_FUNCTION

FUNCTION Dequeue : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR_INPUT Index : DINT; Result : UINT; END_VAR
VAR i : DINT; END_VAR
    Outcome(S, S.Queue[Index].Number, S.Queue[Index].Tag, Result);
    S.Queued := S.Queued - 1;
    FOR i := Index TO S.Queued - 1 DO
        S.Queue[i] := S.Queue[i + 1];
    END_FOR;
END_FUNCTION

(* End the pulses that have run their time, and start those whose place has come. *)
FUNCTION RunQueue : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR_INPUT LateCounts : DINT; END_VAR
VAR i : DINT; n : DINT; Past : DINT; Held : BOOL; END_VAR
    FOR i := S.OnCount - 1 TO 0 BY -1 DO
        n := S.OnList[i];
        IF S.Now - S.Wiring[n].OnSince >= S.Wiring[n].PulseUs THEN
            S.IsOn[n] := FALSE;
            S.OnCount := S.OnCount - 1;
            S.OnList[i] := S.OnList[S.OnCount];
        END_IF;
    END_FOR;
    i := S.Queued - 1;
    WHILE i >= 0 DO
        n := S.Queue[i].Number;
        Past := Ahead(S.Position, S.Queue[i].Place);
        IF Past < 0 THEN
            IF NOT S.Queue[i].Holding THEN EXIT; END_IF;
            S.Queue[i].Holding := FALSE;        (* the belt has rolled back *)
        ELSIF Past > LateCounts AND NOT S.Queue[i].Holding THEN
            Dequeue(S, i, MISSED);              (* it would tip the next cup *)
        ELSE
            IF NOT S.Queue[i].Holding THEN
                S.Queue[i].Holding := TRUE;
                S.Queue[i].HeldSince := S.Now;
            END_IF;
            Held := S.Wiring[n].Role = ROLE_TRANSFER AND NOT S.Queue[i].Released
                AND S.Now - S.Queue[i].HeldSince < S.Wiring[n].HoldUs;
            IF NOT Held AND S.IsOn[n] THEN
                Dequeue(S, i, MISSED);          (* it would lengthen the pulse *)
            ELSIF NOT Held THEN
                S.IsOn[n] := TRUE;
                S.Wiring[n].OnSince := S.Now;
                S.OnList[S.OnCount] := n;
                S.OnCount := S.OnCount + 1;
                Dequeue(S, i, FIRED);
            END_IF;
        END_IF;
        i := i - 1;
    END_WHILE;
END_FUNCTION

FUNCTION Feeding : BOOL
VAR_IN_OUT S : Sorter; END_VAR
VAR_INPUT Push : DINT; Blocked : BOOL; END_VAR  (* Push is the transfer's output, or -1 *)
VAR i : DINT; Busy : BOOL; END_VAR
    IF Push >= 0 THEN
        Busy := Blocked OR S.IsOn[Push];
        FOR i := 0 TO S.Queued - 1 DO
            Busy := Busy OR S.Queue[i].Number = Push;
        END_FOR;
    END_IF;
    Feeding := S.Armed AND S.Feed AND NOT Busy;
END_FUNCTION

FUNCTION Flags : UINT
VAR_INPUT Armed : BOOL; Stopped : BOOL; Running : BOOL; Blocked : BOOL; Feeds : BOOL; END_VAR
    Flags := BOOL_TO_UINT(Armed) + 2 * BOOL_TO_UINT(Stopped) + 4 * BOOL_TO_UINT(Running)
        + 8 * BOOL_TO_UINT(Blocked) + 16 * BOOL_TO_UINT(Feeds);
END_FUNCTION

FUNCTION_BLOCK StationBoard
VAR_IN_OUT
    Registers : ARRAY[0..239] OF UINT;  (* the holding registers *)
END_VAR
VAR_INPUT
    FirstScan : BOOL;                   (* TRUE in the first scan after power-up and after STOP *)
    Micros : UDINT;                     (* a free-running clock that wraps at 2^32 *)
    Encoder : UDINT;                    (* the chain's travel, which wraps at 2^32 *)
    EyeBlocked : BOOL;                  (* the cup sensor or photo-eye *)
    EmergencyStop : BOOL;               (* TRUE while the safety relay is open *)
    BeltRunning : BOOL;                 (* TRUE while the drive is at speed *)
    WeighNow : ARRAY[0..LAST_LANE] OF BOOL;     (* rises once a cup, when its weight is ready *)
    WeighValid : ARRAY[0..LAST_LANE] OF BOOL;
    WeighDecigrams : ARRAY[0..LAST_LANE] OF UINT;
    MarkedCup : BOOL;                   (* TRUE while the chain's marked row is on the cells *)
    Buttons : ARRAY[0..LAST_LAMP] OF BOOL;
END_VAR
VAR_OUTPUT
    Outputs : ARRAY[0..LAST_OUTPUT] OF BOOL;
    Lamps : ARRAY[0..LAST_LAMP] OF BOOL;
    Feeder : BOOL;
END_VAR
VAR RETAIN
    Boots : UINT;
END_VAR
VAR
    S : Sorter;
    Words : ARRAY[0..9] OF UINT;
    Started : BOOL;
    Expected : UINT;                    (* the next command's number *)
    HeardAt : UDINT;
    TimeoutUs : UDINT;
    DebounceUs : UDINT;
    LateCounts : DINT;
    LongestScan : UDINT;
    NoEncoder : BOOL;
    NoEye : BOOL;
    Clock : UDINT;                      (* in 64 us, for a belt with no encoder *)
    ClockRest : UDINT;
    StopClosedAt : UDINT;
    BeltRanAt : UDINT;
    WasOpen : BOOL;
    WasStill : BOOL;
    Stopped : BOOL;                     (* the emergency stop's latch *)
    Still : BOOL;
    SilenceUs : UDINT;                  (* how long the encoder may be silent, or 0 for ever *)
    CountedAt : UDINT;
    Counted : UDINT;
    Moved : BOOL;
    RunWired : BOOL;                    (* BeltRunning has been TRUE, so FALSE can be believed *)
    Silent : BOOL;
    Blocked : BOOL;
    InEdge : BOOL;
    EdgeAt : UDINT;
    EdgePlace : UDINT;
    Front : UDINT;
    Tag : UINT;
    Automatic : ARRAY[0..7] OF DINT;    (* the triggers and the transfer push *)
    AutomaticCount : DINT;
    Push : DINT;
    Cups : ARRAY[0..LAST_LANE] OF UINT;
    WasWeighing : ARRAY[0..LAST_LANE] OF BOOL;
    WasPressed : ARRAY[0..LAST_LAMP] OF BOOL;
    Elapsed : UDINT;
    Session : UDINT;
    Count : DINT;
    Newly : BOOL;
    i : DINT;
    n : DINT;
    r : DINT;
END_VAR
    (* A restart. The chain may have moved unseen, so nothing that was queued may fire. *)
    Elapsed := Micros - S.Now;
    S.Now := Micros;
    IF FirstScan OR NOT Started OR Elapsed > HALTED_US THEN
        Started := TRUE;
        Boots := Boots + 1;
        Elapsed := 0;
        Disarm(S);
        EndSession(S);
        NoEye := TRUE;
        Push := -1;
        FOR i := 0 TO LAST_LANE DO Cups[i] := UNKNOWN; END_FOR;
    END_IF;
    LongestScan := MAX(LongestScan, Elapsed);
    ClockRest := ClockRest + Elapsed;
    Clock := Clock + ClockRest / 64;
    ClockRest := ClockRest MOD 64;
    S.Position := SEL(NoEncoder, Encoder, Clock);

    (* A dead encoder is as silent as a stopped belt. Only BeltRunning tells which. *)
    RunWired := RunWired OR (BeltRunning AND NOT WasStill);
    Moved := Moved OR S.Position <> Counted;
    IF S.Position <> Counted OR (NOT BeltRunning AND (RunWired OR NOT Moved)) THEN
        CountedAt := S.Now;
    END_IF;
    Counted := S.Position;
    Silent := SilenceUs > 0 AND S.Now - CountedAt >= SilenceUs;

    (* The two stop inputs count once they have held. *)
    IF NOT (EmergencyStop AND WasOpen) THEN StopClosedAt := S.Now; END_IF;
    IF BeltRunning OR NOT WasStill THEN BeltRanAt := S.Now; END_IF;
    WasOpen := EmergencyStop;
    WasStill := NOT BeltRunning;
    Still := WasStill AND (Still OR S.Now - BeltRanAt >= STOP_DEBOUNCE_US);
    Newly := NOT Stopped AND S.Now - StopClosedAt >= STOP_DEBOUNCE_US;
    Stopped := Stopped OR Newly;
    IF Newly OR (S.Armed AND (Silent OR (NoEncoder AND Still))) THEN
        Disarm(S);
        Report(S, EVENT_STATUS, S.Position, S.Now, 0,
            Flags(FALSE, Stopped, NOT Still, Blocked, FALSE), 0);
    END_IF;

    (* The photo-eye. An edge is reported with the place and time at which it began. *)
    IF NoEye OR EyeBlocked = Blocked THEN
        InEdge := FALSE;
    ELSIF NOT InEdge THEN
        InEdge := TRUE;
        EdgeAt := S.Now;
        EdgePlace := S.Position;
    END_IF;
    IF InEdge AND S.Now - EdgeAt >= DebounceUs THEN
        InEdge := FALSE;
        Blocked := EyeBlocked;
        IF Blocked THEN
            Tag := Tag MOD 65535 + 1;
            Front := EdgePlace;
        END_IF;
        Report(S, EVENT_EYE, EdgePlace, EdgeAt, Tag, BOOL_TO_UINT(Blocked), 0);
        IF NOT Blocked AND S.Entered AND S.Session <> 0 THEN
            Front := Front + DWORD_TO_UDINT(DINT_TO_DWORD(Ahead(EdgePlace, Front) / 2));
            FOR i := 0 TO AutomaticCount - 1 DO
                Enqueue(S, Automatic[i], Tag, Front + S.Wiring[Automatic[i]].Offset);
            END_FOR;
        END_IF;
        S.Entered := Blocked AND S.Armed;
    END_IF;

    (* The weigh cells and the buttons. *)
    FOR i := 0 TO LAST_LANE DO
        IF WeighNow[i] AND NOT WasWeighing[i] THEN
            IF MarkedCup THEN
                Cups[i] := 0;
            ELSIF Cups[i] <> UNKNOWN THEN
                Cups[i] := Cups[i] + 1;
            END_IF;
            Report(S, EVENT_WEIGHT, S.Position, S.Now, DINT_TO_UINT(i), Cups[i],
                SEL(WeighValid[i], UNKNOWN, WeighDecigrams[i]));
        END_IF;
    END_FOR;
    WasWeighing := WeighNow;
    FOR i := 0 TO LAST_LAMP DO
        IF Buttons[i] AND NOT WasPressed[i] THEN
            Report(S, EVENT_BUTTON, S.Position, S.Now, DINT_TO_UINT(i), 0, 0);
        END_IF;
    END_FOR;
    WasPressed := Buttons;

    (* The station's header. *)
    Count := 0;
    IF TakeRecord(Registers, Words, 0, 0) THEN
        Session := Joined(Words[2], Words[3]);
        IF Words[1] = MAP_VERSION AND Session <> 0 AND Session <> S.Session THEN
            Disarm(S);
            EndSession(S);
            S.Session := Session;
            S.OldestNumber := 0;
            Expected := 0;
            HeardAt := S.Now;
            TimeoutUs := 1000000;
            LongestScan := 0;
            FOR i := 0 TO LAST_OUTPUT DO S.Wiring[i].Role := ROLE_UNUSED; END_FOR;
        ELSIF Words[1] = 0 AND Session <> 0 AND Session = S.Session THEN
            n := UINT_TO_DINT(Words[0] - S.OldestNumber);
            IF n <= S.Waiting THEN
                S.Oldest := (S.Oldest + n) MOD (LAST_EVENT + 1);
                S.OldestNumber := Words[0];
                S.Waiting := S.Waiting - n;
            END_IF;
            Count := MIN(UINT_TO_DINT(Words[4]), RECORDS);
            LateCounts := UINT_TO_DINT(Words[5]);
        END_IF;
    END_IF;

    (* Its commands: each once, in order, and only while there is room to answer. *)
    FOR r := 1 TO Count DO
        IF NOT TakeRecord(Registers, Words, 10 * r, LowWord(Session)) THEN EXIT; END_IF;
        IF Words[0] = Expected AND S.Session <> 0 AND S.Waiting < (LAST_EVENT + 1) / 2 THEN
            Expected := Expected + 1;
            HeardAt := S.Now;
            n := UINT_TO_DINT(Words[2]);
            CASE Words[1] OF
            16: (* Configure *)
                Disarm(S);
                NoEncoder := Words[2] MOD 2 = 1;
                NoEye := Words[2] / 8 MOD 2 = 1;
                SilenceUs := 0;
                FOR i := 1 TO UINT_TO_DINT(Words[2] / 16 MOD 16) DO
                    SilenceUs := MAX(2 * SilenceUs, 128);
                END_FOR;
                DebounceUs := UINT_TO_UDINT(Words[3]);
                TimeoutUs := 1000 * UINT_TO_UDINT(Words[4]);
                S.Position := SEL(NoEncoder, Encoder, Clock);
            17: (* SetOutput *)
                IF n <= LAST_OUTPUT AND NOT S.Armed THEN
                    S.Wiring[n].Role := Words[3];
                    S.Wiring[n].PulseUs := 100 * UINT_TO_UDINT(MIN(Words[5], LONGEST_PULSE));
                    S.Wiring[n].Offset := Joined(Words[6], Words[7]);
                    S.Wiring[n].HoldUs := 1000 * UINT_TO_UDINT(Words[8]);
                END_IF;
            18: (* Ping *)
                S.Feed := Words[3] <> 0;
                Report(S, EVENT_STATUS, S.Position, S.Now, Words[2],
                    Flags(S.Armed, Stopped, NOT Still, Blocked, Feeding(S, Push, Blocked)), 0);
            19: (* Arm *)
                S.Armed := NOT (Stopped OR (NoEncoder AND Still));
                RunWired := FALSE;
                Moved := FALSE;
                CountedAt := S.Now;
                AutomaticCount := 0;
                Push := -1;
                FOR i := 0 TO LAST_OUTPUT DO
                    IF S.Wiring[i].Role >= ROLE_TRIGGER AND AutomaticCount <= 7 THEN
                        Automatic[AutomaticCount] := i;
                        AutomaticCount := AutomaticCount + 1;
                        IF S.Wiring[i].Role = ROLE_TRANSFER THEN Push := i; END_IF;
                    END_IF;
                END_FOR;
            20: (* Disarm *)
                Disarm(S);
            21: (* Reset *)
                Stopped := Stopped AND EmergencyStop;
            22: (* Fire *)
                Enqueue(S, n, Words[3], Joined(Words[4], Words[5]));
            23: (* Cancel *)
                FOR i := S.Queued - 1 TO 0 BY -1 DO
                    IF S.Queue[i].Number = n AND S.Queue[i].Tag = Words[3] THEN
                        Dequeue(S, i, CANCELLED);
                    END_IF;
                END_FOR;
            24: (* Release *)
                FOR i := 0 TO S.Queued - 1 DO
                    IF S.Queue[i].Tag = Words[2] THEN S.Queue[i].Released := TRUE; END_IF;
                END_FOR;
            25: (* Lamp *)
                IF n <= LAST_LAMP THEN Lamps[n] := Words[3] <> 0; END_IF;
            END_CASE;
        END_IF;
    END_FOR;

    RunQueue(S, LateCounts);
    IF S.Session <> 0 AND S.Now - HeardAt >= TimeoutUs THEN EndSession(S); END_IF;
    Outputs := S.IsOn;
    Feeder := Feeding(S, Push, Blocked);

    (* The PLC's block: its oldest events, and then the header that counts them. *)
    FOR r := 0 TO MIN(S.Waiting, RECORDS) - 1 DO
        i := (S.Oldest + r) MOD (LAST_EVENT + 1);
        Words[0] := S.OldestNumber + DINT_TO_UINT(r);
        Words[1] := S.Events[i].Kind;
        Words[2] := HighWord(S.Events[i].Place);
        Words[3] := LowWord(S.Events[i].Place);
        Words[4] := HighWord(S.Events[i].Micros);
        Words[5] := LowWord(S.Events[i].Micros);
        Words[6] := S.Events[i].A;
        Words[7] := S.Events[i].B;
        Words[8] := S.Events[i].C;
        PutRecord(Registers, Words, PLC_BLOCK + 10 * (r + 1), LowWord(S.Session));
    END_FOR;
    Words[0] := Expected;
    Words[1] := MAP_VERSION;
    Words[2] := HighWord(S.Session);
    Words[3] := LowWord(S.Session);
    Words[4] := DINT_TO_UINT(S.Waiting);
    Words[5] := Boots;
    Words[6] := DINT_TO_UINT(LAST_ENTRY + 1);
    Words[7] := DINT_TO_UINT(LAST_OUTPUT + 1);
    Words[8] := UDINT_TO_UINT(LongestScan / 100);
    PutRecord(Registers, Words, PLC_BLOCK, 0);
END_FUNCTION_BLOCK
