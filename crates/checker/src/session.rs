//! The end of the journal that `softacl check` holds, and the verdict that it reads from it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixDatagram;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::Finding;
use crate::journal::{self, Author, Counter, MOST_FAULTS, Record, Settings};
use sys::counters::SharedCounters;
use sys::process;
use sys::text::{counted, print_notice};

/// The time for which processes may run on after the command. A daemon must not hold the verdict back for ever.
const GRACE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Session {
    file: NamedTempFile,
    /// `None` where the system has no such sockets.
    error_socket: Option<UnixDatagram>,
}

pub struct Verdict {
    pub processes: u64,
    pub calls: u64,
    pub findings: Vec<Finding>,
    /// The reasons why the check cannot pass, whatever it found.
    pub incomplete: Vec<String>,
}

impl Session {
    /// Every process that descends from `program` will report here.
    pub fn open(settings: &Settings, program: &mut Command) -> io::Result<Self> {
        if settings.faults.len() > MOST_FAULTS {
            return Err(io::Error::other(format!("there are more than {MOST_FAULTS} faults")));
        }
        let mut file = tempfile::Builder::new().prefix(&*journal::NAME.to_string_lossy()).tempfile()?;
        file.write_all(&[0; SharedCounters::BYTES])?;
        writeln!(file, "{}", serde_json::to_string(settings)?)?;
        program.env(journal::VARIABLE, file.path());
        process::become_ancestor(journal::NAME);
        let error_socket = UnixDatagram::bind_addr(&journal::error_socket_address(std::process::id())?).ok();
        error_socket.iter().try_for_each(|socket| socket.set_nonblocking(true))?;
        Ok(Self { file, error_socket })
    }

    /// Call it once the program has ended.
    pub fn close(self) -> io::Result<Verdict> {
        let (file, began) = (self.file.as_file(), Instant::now());
        let is_in_use = || file.try_lock().is_err() || file.unlock().is_err();
        while (process::has_children() || is_in_use()) && began.elapsed() < GRACE {
            std::thread::sleep(POLL_INTERVAL);
        }
        let outlives = is_in_use();

        let mut reader = BufReader::new(file);
        let settings = journal::read_settings(&mut reader)?;
        let counters = SharedCounters::map(file)?;
        let count = |counter: Counter| counters.get(counter.index()).load(Relaxed);
        let (findings, mut incomplete) = read_records(reader)?;
        incomplete.extend(self.socket_errors());
        if outlives {
            incomplete
                .push(format!("a checked process still runs {GRACE:?} after the command; wait for it, or stop it"));
        } else if let tasks @ 1.. = count(Counter::UnjudgedTasks) {
            let tasks = counted(tasks, "queued task");
            incomplete.push(format!("a process ended before {tasks} could be checked; synchronise before the end"));
        }
        if let records @ 1.. = count(Counter::UnwrittenRecords) {
            incomplete.push(format!(
                "{} could not be written to {}",
                counted(records, "report"),
                self.file.path().display()
            ));
        }
        if count(Counter::Calls) == 0 {
            incomplete.push("no process made a call to softacl's library; is set_env.sh sourced?".to_owned());
        }
        let unreached = settings.faults.iter().enumerate().filter(|(index, _)| count(Counter::Fault(*index)) == 0);
        incomplete.extend(unreached.map(|(_, fault)| format!("the fault {fault} was never reached")));
        Ok(Verdict { processes: count(Counter::Processes), calls: count(Counter::Calls), findings, incomplete })
    }

    fn socket_errors(&self) -> impl Iterator<Item = String> {
        let mut text = [0; 512];
        std::iter::from_fn(move || {
            let len = self.error_socket.as_ref()?.recv(&mut text).ok()?;
            Some(String::from_utf8_lossy(&text[..len]).into_owned())
        })
    }
}

/// The findings, and the ways in which coverage was lost.
fn read_records(journal: impl BufRead) -> io::Result<(Vec<Finding>, Vec<String>)> {
    let (mut found, mut held, mut losses) = (BTreeMap::new(), BTreeMap::<Author, Vec<Finding>>::new(), Vec::new());
    for line in journal.split(b'\n') {
        let line = line?;
        match serde_json::from_slice(&line) {
            Ok(Record::Found(author, finding)) => _ = found.insert((author, finding.number), finding),
            Ok(Record::Held(author, finding)) => held.entry(author).or_default().push(finding),
            Ok(Record::Settled(author)) => _ = held.remove(&author),
            Ok(Record::LostCoverage(cause)) => losses.push(cause),
            Err(_) if line.is_empty() => {}
            Err(_) => losses.push("a report was cut short".to_owned()),
        }
    }
    let unprinted = held.into_values().flatten().inspect(|finding| print_notice(finding.to_string().trim_end()));
    Ok((found.into_values().chain(unprinted).collect(), losses))
}
