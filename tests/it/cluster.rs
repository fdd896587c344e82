//! `--cluster`, against one scheduler and two executors on loopback.

use crate::sandbox::{Sandbox, example};

#[cfg(not(feature = "cluster"))]
#[test]
fn a_build_without_the_cluster_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", &example("pasted.txt")]);
    sandbox.run(&["cluster", "scheduler", "--bind", "127.0.0.1:0"]).exits(1).says("--features cluster");
    sandbox.run(&["query", "FROM runs", "--cluster", "127.0.0.1:0"]).exits(1).says("--features cluster");
}

#[cfg(feature = "cluster")]
mod nodes {
    use std::fs::File;
    use std::net::TcpListener;
    use std::process::{Child, Stdio};
    use std::time::{Duration, Instant};

    use super::*;
    use crate::sandbox::klog;

    /// Enough for several tasks.
    const RECORDS: usize = 300_000;

    /// Only ends a test that would otherwise hang.
    const PATIENCE: Duration = Duration::from_secs(120);

    struct Node(Child);

    impl Drop for Node {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }

    struct Cluster {
        address: String,
        executors: Vec<Node>,
        _scheduler: Node,
        sandbox: Sandbox,
    }

    impl Cluster {
        /// A scheduler without executors, and a store of the examples and one long log.
        fn start() -> Cluster {
            let sandbox = Sandbox::new();
            sandbox.write("long.log", klog(RECORDS, "tray"));
            sandbox.ok(&["ingest", &example("jobs"), "long.log", "--year", "2025"]);
            let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
            let _scheduler = node(&sandbox, &["cluster", "scheduler", "--bind", &address]);
            let cluster = Cluster { address, executors: Vec::new(), _scheduler, sandbox };
            wait_until(|| cluster.ask("FROM runs").stderr.contains("has no executors"));
            cluster
        }

        fn add_executor(&mut self) {
            let number = self.executors.len();
            let log = File::create(self.sandbox.path(format!("executor-{number}.txt"))).unwrap();
            let mut command =
                self.sandbox.command(&["cluster", "executor", "--scheduler", &self.address, "--threads", "1"]);
            self.executors.push(Node(command.env("LOGQUET_CLUSTER_LOG", "info").stderr(log).spawn().unwrap()));
            wait_until(|| self.times_logged(number, "registration succeed") > 0);
        }

        fn times_logged(&self, executor: usize, text: &str) -> usize {
            self.sandbox.read(format!("executor-{executor}.txt")).matches(text).count()
        }

        fn ask(&self, sql: &str) -> crate::sandbox::Outcome {
            self.sandbox.run(&["query", sql, "--format", "jsonl", "--cluster", &self.address])
        }
    }

    fn node(sandbox: &Sandbox, args: &[&str]) -> Node {
        Node(sandbox.command(args).spawn().unwrap())
    }

    #[track_caller]
    fn wait_until(mut is_so: impl FnMut() -> bool) {
        let began = Instant::now();
        while !is_so() {
            assert!(began.elapsed() < PATIENCE, "it never came about");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[test]
    fn the_cluster_gives_the_local_answers() {
        let mut cluster = Cluster::start();
        cluster.add_executor();
        cluster.add_executor();
        let during = "e.run = i.run AND e.ts BETWEEN i.start_ts AND i.end_ts";
        let queries = [
            "SELECT run, line, attrs FROM events WHERE message LIKE '%0000' OR level = 'error'".to_owned(),
            "SELECT repeat(message, 10) FROM events ORDER BY line DESC, run, source".to_owned(),
            "SELECT level, attrs['msg'] IS NULL, sum(line / 7), arg_max(run, line), count_if(pid = 1) FROM events GROUP BY ALL".to_owned(),
            "SELECT line FROM events LIMIT 3 OFFSET 200_000".to_owned(),
            "SELECT name FROM test_outcomes UNION ALL SELECT 'x' UNION ALL SELECT pattern FROM patterns".to_owned(),
            "SELECT count(*) FROM events WHERE line > (SELECT avg(line) FROM events) AND line NOT IN (SELECT line FROM intervals)".to_owned(),
            "WITH RECURSIVE r(n) AS (SELECT min(line) FROM events UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r".to_owned(),
            format!("SELECT {}kind{} AS deep FROM intervals", "reverse(".repeat(60), ")".repeat(60)),
            format!("SELECT i.kind, e.line FROM intervals i JOIN events e ON {during}"),
            format!("SELECT count(*), count(e.line) FROM intervals i LEFT JOIN events e ON {during} AND e.level = 'error'"),
            format!("SELECT count(*) FROM events e WHERE NOT EXISTS (SELECT 1 FROM intervals i WHERE {during})"),
        ];
        let saved = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/queries")).unwrap();
        let saved: Vec<String> =
            saved.map(|file| file.unwrap().path().file_stem().unwrap().to_string_lossy().into()).collect();
        let commands =
            queries.iter().map(|sql| vec!["query", sql]).chain(saved.iter().map(|name| match name.as_str() {
                "during-test" => vec!["saved", name, "-p", "test=e"],
                "pod-history" => vec!["saved", name, "-p", "pod=etcd"],
                "context" => vec!["saved", name, "--run", "103", "-p", "at=build-log.txt:11"],
                "grep" => vec!["saved", name, "-p", "pattern=slow fdatasync", "-p", "around=1"],
                "search" => vec!["saved", name, "-p", "text=slow"],
                _ => vec!["saved", name],
            }));
        let differences: Vec<String> = commands
            .filter_map(|mut command| {
                command.extend(["--format", "jsonl"]);
                let local = cluster.sandbox.ok(&command);
                command.extend(["--cluster", &cluster.address]);
                let remote = cluster.sandbox.run(&command);
                (remote.status != Some(0) || remote.stdout != local.stdout)
                    .then(|| format!("{command:?}: {}", remote.stderr))
            })
            .collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
        assert!((0..2).all(|executor| cluster.times_logged(executor, "Finished task") > 0));

        cluster.ask("FROM events WHERE message::INT > 1").exits(1).says("try_cast");
        let part = cluster.sandbox.list("logquet-data/intervals").remove(0);
        std::fs::remove_file(cluster.sandbox.path("logquet-data/intervals").join(&part)).unwrap();
        cluster.ask("SELECT count(*) FROM intervals").exits(1).says(&part);
    }

    #[test]
    fn generated_queries_get_duckdbs_answers() {
        let mut cluster = Cluster::start();
        cluster.add_executor();
        crate::peers::run_script("differential.py", &["--count", "60", "--cluster", &cluster.address]);
    }

    #[test]
    fn an_executor_that_dies_never_shortens_an_answer() {
        let mut cluster = Cluster::start();
        cluster.add_executor();
        cluster.add_executor();
        let sql =
            "SELECT count(*) AS n FROM events WHERE run = 'long.log' AND log_pattern(repeat(message || ' ', 8)) <> ''";
        let whole = format!("{{\"n\":{RECORDS}}}\n");
        let mut command = cluster.sandbox.command(&["query", sql, "--format", "jsonl", "--cluster", &cluster.address]);
        let query = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| cluster.times_logged(0, "Execute task") > 0);
        cluster.executors.remove(0);

        let ended = query.wait_with_output().unwrap();
        let [stdout, stderr] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        match ended.status.code() {
            Some(0) => assert_eq!(stdout, whole),
            status => assert!(status == Some(1) && stdout.is_empty() && stderr.contains(&cluster.address), "{stderr}"),
        }
        assert_eq!(cluster.ask(sql).exits(0).stdout, whole);
    }

    #[test]
    fn a_scheduler_that_is_not_there_is_named() {
        let sandbox = Sandbox::new();
        sandbox.ok(&["ingest", &example("pasted.txt")]);
        // It takes connections, and never answers.
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = silent.local_addr().unwrap().to_string();
        sandbox.run(&["query", "FROM runs", "--cluster", &address]).exits(1).says(&address);
        drop(silent);
        sandbox.run(&["query", "FROM runs", "--cluster", &address]).exits(1).says("cannot reach the scheduler");
    }
}
