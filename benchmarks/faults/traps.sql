-- Triggers in the fault run's own database. They record who claims each job, and they hold a process
-- at a chosen point for as long as the runner holds that point's advisory lock.

CREATE TABLE fault_claims (
    id serial, kind text, job bigint, token uuid, holder text, PRIMARY KEY (kind, job, token)
);

CREATE FUNCTION fault_claimed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO fault_claims (kind, job, token, holder)
    VALUES (TG_ARGV[0], NEW.id, NEW.token, current_setting('application_name'));
    RETURN NULL;
END $$;

CREATE TRIGGER fault_claimed AFTER UPDATE ON submissions_scoringjob FOR EACH ROW
WHEN (NEW.token IS NOT NULL AND NEW.token IS DISTINCT FROM OLD.token)
EXECUTE FUNCTION fault_claimed('scoring');

CREATE TRIGGER fault_claimed AFTER UPDATE ON partners_webhook FOR EACH ROW
WHEN (NEW.token IS NOT NULL AND NEW.token IS DISTINCT FROM OLD.token)
EXECUTE FUNCTION fault_claimed('outbox');

CREATE FUNCTION fault_trap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext(TG_ARGV[0]));
    RETURN NULL;
END $$;

CREATE FUNCTION fault_in_batch(bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT count(*) > 1 FROM fault_claims WHERE token = (
        SELECT token FROM fault_claims WHERE kind = 'scoring' AND job = $1 ORDER BY id DESC LIMIT 1
    )
$$;

CREATE TRIGGER fault_trap AFTER INSERT ON submissions_result FOR EACH ROW
WHEN (fault_in_batch(NEW.job_id)) EXECUTE FUNCTION fault_trap('storing a batch');

CREATE TRIGGER fault_trap AFTER INSERT ON submissions_scoringjob FOR EACH ROW
EXECUTE FUNCTION fault_trap('storing an essay');

CREATE CONSTRAINT TRIGGER fault_trap AFTER INSERT ON submissions_submission INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION fault_trap('committing an essay');
