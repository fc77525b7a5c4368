"""The database's format. Tables are private; the views in docs/database.md only ever gain columns."""

APPLICATION_ID = 0x70716C62  # "pqlb", in the file's header: tells our databases from anyone else's

# MIGRATIONS[n] takes a database from `PRAGMA user_version` n to n + 1. A released one is never edited.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE run (
            run_id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT, started_at TEXT NOT NULL, finished_at TEXT,
            state TEXT NOT NULL, command TEXT NOT NULL, seed INTEGER NOT NULL, version TEXT NOT NULL)""",
        """CREATE TABLE step (
            step_id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL REFERENCES run, name TEXT NOT NULL,
            place TEXT NOT NULL, settings TEXT NOT NULL, estimate REAL NOT NULL, is_optional INTEGER NOT NULL,
            state TEXT NOT NULL, message TEXT NOT NULL, seconds REAL)""",
        "CREATE INDEX step_by_run ON step (run_id)",
        "CREATE INDEX step_by_name ON step (name, place, settings)",
        """CREATE TABLE result (
            result_id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL REFERENCES run,
            platform TEXT NOT NULL, origin TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
            operation TEXT NOT NULL, library TEXT, variant TEXT, build_id TEXT, testbed TEXT, data_plane TEXT,
            generator TEXT, metric TEXT NOT NULL, unit TEXT NOT NULL, counter TEXT, params TEXT NOT NULL,
            n INTEGER NOT NULL, value REAL, ci_low REAL, ci_high REAL, expected REAL, bound TEXT,
            evidence TEXT NOT NULL, status TEXT NOT NULL, reason TEXT, details TEXT NOT NULL,
            step_id INTEGER REFERENCES step)""",
        "CREATE INDEX result_by_run ON result (run_id)",
        """CREATE INDEX result_by_series ON result (
            subject, operation, metric, platform, library, variant, run_id)""",
        """CREATE TABLE sample (
            result_id INTEGER NOT NULL REFERENCES result, seq INTEGER NOT NULL, pair_id TEXT,
            value REAL NOT NULL, PRIMARY KEY (result_id, seq)) WITHOUT ROWID""",
        """CREATE TABLE point (
            result_id INTEGER NOT NULL REFERENCES result, seq INTEGER NOT NULL, x REAL NOT NULL,
            value REAL NOT NULL)""",
        "CREATE INDEX point_by_result ON point (result_id)",
        """CREATE TABLE verdict (
            run_id INTEGER NOT NULL REFERENCES run, result_id INTEGER REFERENCES result, build_id TEXT,
            platform TEXT, subject TEXT, library TEXT, variant TEXT, name TEXT NOT NULL,
            verdict TEXT NOT NULL, passed INTEGER NOT NULL, total INTEGER NOT NULL, detail TEXT NOT NULL,
            step_id INTEGER REFERENCES step)""",
        "CREATE INDEX verdict_by_run ON verdict (run_id)",
        "CREATE INDEX verdict_by_result ON verdict (result_id)",
        """CREATE TABLE provenance (
            run_id INTEGER NOT NULL REFERENCES run, scope TEXT NOT NULL, name TEXT NOT NULL,
            facts TEXT NOT NULL, UNIQUE (run_id, scope, name))""",
        """CREATE TABLE raw_output (
            run_id INTEGER NOT NULL REFERENCES run, name TEXT NOT NULL, deflated BLOB NOT NULL)""",
        "CREATE INDEX raw_output_by_run ON raw_output (run_id)",
        """CREATE TABLE notice (
            run_id INTEGER NOT NULL REFERENCES run, text TEXT NOT NULL, UNIQUE (run_id, text))""",
        """CREATE VIEW results AS SELECT
            result_id, run_id, label, started_at, platform, origin, kind, subject, operation, library,
            variant, build_id, testbed, data_plane, generator, metric, unit, counter, params, n, value,
            ci_low, ci_high, expected, bound, evidence, status, reason
            FROM result JOIN run USING (run_id)""",
        "CREATE VIEW samples AS SELECT result_id, seq, pair_id, value FROM sample",
        "CREATE VIEW series AS SELECT result_id, seq, x, value FROM point",
        """CREATE VIEW checks AS SELECT
            run_id, result_id, build_id, platform, subject, library, variant, name, verdict, passed, total,
            detail FROM verdict""",
    ),
    (
        "ALTER TABLE run ADD COLUMN accepted_at TEXT",
        "ALTER TABLE run ADD COLUMN retracted_at TEXT",
        "ALTER TABLE run ADD COLUMN note TEXT",
        "ALTER TABLE run ADD COLUMN verdict TEXT",
        """UPDATE run SET verdict = (
            SELECT json_extract(facts, '$.verdict') AS found FROM provenance
            WHERE run_id = run.run_id AND scope = 'claim' AND found IN ('holds', 'inconclusive', 'fails')
            ORDER BY found = 'fails' DESC, found = 'inconclusive' DESC)""",
        "UPDATE step SET state = 'inconclusive' WHERE state = 'failed' AND message GLOB 'Inconclusive: *'",
        "ALTER TABLE verdict ADD COLUMN cases TEXT",
        # Format 1 blamed both builds for a failed exchange, even where another check showed which was wrong.
        """UPDATE verdict SET cases = total || ' cases'
            WHERE result_id IS NULL AND build_id NOT NULL AND name != 'timing-leak'
            AND run_id NOT IN (SELECT run_id FROM provenance WHERE scope = 'job' AND name GLOB 'import of *')
            AND NOT (name = 'interop' AND (run_id, subject) IN (
                SELECT run_id, subject FROM verdict
                WHERE verdict = 'fail' AND build_id NOT NULL AND name NOT IN ('interop', 'timing-leak')))""",
        "CREATE INDEX verdict_by_outcome ON verdict (verdict, subject, name) WHERE cases IS NOT NULL",
        "CREATE TABLE build (build_id TEXT PRIMARY KEY, code_id TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX build_by_code ON build (code_id)",
        """CREATE TABLE failed_build (
            build_id TEXT NOT NULL, subject TEXT NOT NULL, name TEXT NOT NULL, passed INTEGER NOT NULL,
            total INTEGER NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (build_id, subject)) WITHOUT ROWID""",
        # Each result as it stands now: invalid, and with no figure, if its build has failed a check, or
        # the one that it is a ratio against has.
        """CREATE VIEW current_result AS SELECT
            result_id, run_id, platform, origin, kind, r.subject, operation, library, variant, r.build_id,
            testbed, data_plane, generator, metric, unit, counter, params, n,
            CASE WHEN coalesce(own.name, other.name) IS NULL THEN value END AS value,
            CASE WHEN coalesce(own.name, other.name) IS NULL THEN ci_low END AS ci_low,
            CASE WHEN coalesce(own.name, other.name) IS NULL THEN ci_high END AS ci_high,
            expected, bound,
            CASE WHEN coalesce(own.name, other.name) IS NULL THEN evidence ELSE 'none' END AS evidence,
            CASE WHEN coalesce(own.name, other.name) IS NULL THEN status ELSE 'invalid' END AS status,
            coalesce(own.reason, 'the build that it is set against ' || other.reason, r.reason) AS reason,
            details, step_id
            FROM result AS r
            LEFT JOIN failed_build AS own
                ON status = 'ok' AND own.build_id = r.build_id AND own.subject = r.subject
            LEFT JOIN failed_build AS other ON status = 'ok' AND unit = 'ratio'
                AND other.build_id = CASE unit
                    WHEN 'ratio' THEN json_extract(details, '$.against_build_id') END
                AND other.subject = CASE metric
                    WHEN 'relative_cost' THEN json_extract(params, '$.against') ELSE r.subject END""",
        # A result's summary of its build's checks takes in that failure too.
        """CREATE VIEW current_verdict AS SELECT
            c.rowid AS rowid, run_id, result_id, c.build_id, platform, c.subject, library, variant, c.name,
            CASE WHEN f.name IS NULL THEN verdict ELSE 'fail' END AS verdict,
            c.passed + coalesce(f.passed, 0) AS passed, c.total + coalesce(f.total, 0) AS total,
            coalesce(f.reason, detail) AS detail, step_id, cases
            FROM verdict AS c LEFT JOIN failed_build AS f
                ON c.name = 'conformance' AND verdict = 'pass'
                AND f.build_id = c.build_id AND f.subject = c.subject""",
        "CREATE VIEW retracted_run AS SELECT run_id FROM run WHERE retracted_at NOT NULL",
        "CREATE VIEW retracted_result AS SELECT result_id FROM result WHERE run_id IN retracted_run",
        "DROP VIEW results",
        "DROP VIEW samples",
        "DROP VIEW series",
        "DROP VIEW checks",
        """CREATE VIEW results AS SELECT
            result_id, run_id, label, started_at, platform, origin, kind, subject, operation, library,
            variant, build_id, testbed, data_plane, generator, metric, unit, counter, params, n, value,
            ci_low, ci_high, expected, bound, evidence, status, reason,
            json_extract(details, '$.disturbed') IS 1 AS disturbed,
            json_extract(details, '$.lower_bound') IS 1 AS lower_bound,
            CASE 'left out' WHEN json_extract(details, '$.key_check') THEN 'key_check'
                WHEN json_extract(details, '$.norm_check') THEN 'norm_check' END AS less_work
            FROM current_result JOIN run USING (run_id) WHERE retracted_at IS NULL""",
        """CREATE VIEW samples AS SELECT result_id, seq, pair_id, value FROM sample
            WHERE result_id NOT IN retracted_result""",
        """CREATE VIEW series AS SELECT result_id, seq, x, value FROM point
            WHERE result_id NOT IN retracted_result""",
        """CREATE VIEW checks AS SELECT
            run_id, result_id, build_id, platform, subject, library, variant, name, verdict, passed, total,
            detail FROM current_verdict WHERE run_id NOT IN retracted_run""",
        """CREATE VIEW runs AS SELECT
            run_id, label, started_at, finished_at, state, verdict, accepted_at, retracted_at, note
            FROM run""",
    ),
)
