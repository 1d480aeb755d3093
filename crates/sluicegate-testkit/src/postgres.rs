//! Postgres for tests: a fresh database each, on a given server or on a throwaway cluster.

use std::{
    env, fs,
    io::Write,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::OnceLock,
};

use sqlx::{AssertSqlSafe, Connection, PgConnection};

const URL_VARIABLE: &str = "SLUICEGATE_TEST_DATABASE_URL";
/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

/// An empty database, dropped with this value.
pub struct Database {
    url: String,
    /// Set on a server that outlives the tests.
    cleanup: Option<(String, String)>,
}

impl Database {
    pub fn url(&self) -> &str {
        &self.url
    }
}

/// A fresh database on the server that `SLUICEGATE_TEST_DATABASE_URL` names, or else on a cluster that the tests of
/// this process share. With neither it warns and gives `None`, or panics if `CI` is set.
pub async fn database() -> Option<Database> {
    static SHARED: OnceLock<Option<Cluster>> = OnceLock::new();
    let given = env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty());
    let server = given.clone().or_else(|| SHARED.get_or_init(Cluster::new).as_ref().map(Cluster::url))?;

    let name = format!("sluicegate_test_{}", uuid::Uuid::new_v4().simple());
    execute(&server, format!("CREATE DATABASE {name}")).await.expect("the test database is created");
    let mut url = reqwest::Url::parse(&server).expect("the database URL is a URL");
    url.set_path(&name);
    Some(Database { url: url.into(), cleanup: given.map(|server| (server, name)) })
}

async fn execute(url: &str, statement: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}

impl Drop for Database {
    fn drop(&mut self) {
        let Some((server, name)) = self.cleanup.take() else { return };
        // The test's own runtime cannot be blocked on from inside it.
        let dropping = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(execute(&server, format!("DROP DATABASE {name} WITH (FORCE)")))
        });
        if let Ok(Err(error)) = dropping.join() {
            eprintln!("a test database was left behind: {error}");
        }
    }
}

/// A Postgres server of one's own, for tests that stop it. It is removed when this value or this process ends.
pub struct Cluster {
    programs: PathBuf,
    directory: PathBuf,
    as_nobody: bool,
    port: u16,
    /// Cleans up when its input closes, which also happens if this process is killed.
    janitor: Child,
}

impl Cluster {
    /// Starts a cluster from the installed programs. Without them it warns and gives `None`, or panics if `CI` is set.
    pub fn new() -> Option<Self> {
        let Some(programs) = installed_programs() else {
            let warning = format!("POSTGRES WAS NOT TESTED: install its server programs, or set {URL_VARIABLE}");
            assert!(env::var_os("CI").is_none(), "{warning}");
            // Unlike `eprintln!`, this is not captured by the test harness.
            let _ = writeln!(std::io::stderr(), "\n*** {warning} ***");
            return None;
        };
        let directory = tempfile::Builder::new().prefix("sluicegate-pg-").tempdir().expect("a temporary folder").keep();
        let as_nobody = fs::metadata(&directory).expect("the folder exists").uid() == 0;
        if as_nobody {
            chown(&directory, Some(NOBODY), Some(NOBODY)).expect("root can give a folder away");
        }
        let janitor = command(Path::new("/bin/sh"), as_nobody)
            .args(["-c", r#"read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2""#, "janitor"])
            .args([&programs, &directory])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("a shell starts");

        let mut cluster = Self { programs, directory, as_nobody, port: 0, janitor };
        cluster
            .run("initdb", &["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"])
            .expect("initdb");
        // Another process can take the port between finding it free and binding it.
        let started = (0..5).any(|_| {
            cluster.port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port").port();
            cluster.try_start().is_ok()
        });
        assert!(started, "Postgres did not start: {}", cluster.log());
        Some(cluster)
    }

    /// The URL of its `postgres` database.
    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Stops the server as a crash would, with no checkpoint and no goodbye to its clients.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "-m", "immediate"]).expect("Postgres stops");
    }

    /// Starts a stopped server again, on the same port.
    pub fn start(&self) {
        assert!(self.try_start().is_ok(), "Postgres did not start: {}", self.log());
    }

    fn try_start(&self) -> Result<(), String> {
        // Without fsync a commit still survives a crash of the server, though not one of the machine.
        let settings = format!(
            "-p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=400",
            self.port
        );
        self.run("pg_ctl", &["start", "-w", "-o", &settings, "-l", &self.directory.join("log").to_string_lossy()])
    }

    fn log(&self) -> String {
        fs::read_to_string(self.directory.join("log")).unwrap_or_default()
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<(), String> {
        let mut command = command(&self.programs.join(program), self.as_nobody);
        let output = command.args(arguments).env("PGDATA", self.directory.join("data")).output();
        let output = output.map_err(|error| error.to_string())?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the janitor's input.
        let _ = self.janitor.wait();
    }
}

fn command(program: &Path, as_nobody: bool) -> Command {
    let mut command = Command::new(program);
    command.current_dir("/");
    if as_nobody {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// The folder of the server's programs: on the PATH, or where Debian keeps them.
fn installed_programs() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let debian =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|entry| entry.path().join("bin"));
    env::split_paths(&path)
        .chain(debian)
        .find(|folder| ["initdb", "pg_ctl"].iter().all(|name| folder.join(name).is_file()))
}
