use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Waker};

use pollster::block_on;

use super::{Home, denial};
use crate::{Answer, Package, Remember, Request, Scope, Subject};

#[test]
fn parallel_checks_under_one_folder_share_a_question() {
    let home = Home::new();
    let (asked, user) = (Arc::new(AtomicUsize::new(0)), Arc::new(async_lock::Semaphore::new(0)));
    let (count, answered) = (Arc::clone(&asked), Arc::clone(&user));
    let prompter = move |_| {
        count.fetch_add(1, Ordering::Relaxed);
        let answered = answered.acquire_arc();
        async {
            answered.await;
            Answer::Once
        }
    };
    let control = home.builder().prompter(prompter).build().unwrap();
    let [a, b] = ["outside/a", "outside/b"].map(|name| Request::read(home.write(name, "")));
    let (mut first, mut second) = (pin!(control.check(&a)), pin!(control.check(&b)));
    let mut context = Context::from_waker(Waker::noop());
    assert!(first.as_mut().poll(&mut context).is_pending());
    assert!(second.as_mut().poll(&mut context).is_pending());
    assert!(control.assert(&Request::read(home.path("app/README.md"))).is_ok());

    user.add_permits(1);
    assert!(block_on(first).is_ok() && block_on(second).is_ok());
    assert_eq!(asked.load(Ordering::Relaxed), 1);
}

#[test]
fn the_futures_can_move_between_threads() {
    fn sent<T: Send>(future: impl Future<Output = T> + Send) -> T {
        std::thread::scope(|scope| scope.spawn(|| block_on(future)).join().unwrap())
    }
    let home = Home::new();
    let (control, _) = home.answering(Answer::Once);
    home.write("outside/package.json", "{}");
    sent(control.check(&Request::read(home.path("outside/file")))).unwrap();
    sent(control.request(&Scope::write("~/outside"), Remember::Saved)).unwrap();
    sent(control.admit(&"x".parse().unwrap())).unwrap();
    sent(control.admit_folder(home.path("outside"))).unwrap();
}

#[test]
fn each_answer_lasts_as_long_as_it_says() {
    use Answer::*;
    for (answer, remember, later) in [
        (Once, Remember::Saved, Err("outside")),
        (Always, Remember::Saved, Ok("saved-grant")),
        (Always, Remember::Session, Err("outside")),
        (No, Remember::Saved, Err("outside")),
        (Never, Remember::Saved, Err("saved-deny")),
        (Never, Remember::Session, Err("outside")),
    ] {
        let home = Home::new();
        let (control, asked) = home.answering(answer);
        let (scope, request) = (Scope::read("~/outside"), Request::read(home.path("outside/file")));
        for _ in 0..2 {
            assert_eq!(block_on(control.request(&scope, remember)).is_ok(), answer.is_yes());
            assert_eq!(block_on(control.check(&request)).is_ok(), answer.is_yes());
        }
        assert_eq!(asked.lock().len(), 1, "{answer:?}");

        let next = home.control().assert(&request);
        assert_eq!(next.as_ref().map(|it| it.rule()).map_err(|it| it.rule().unwrap()), later);
        let other = home.builder().package("other".parse().unwrap()).build().unwrap();
        assert_eq!(denial(other.assert(&request)), "outside");
    }
}

#[test]
fn nothing_is_asked_about_missing_or_protected_paths_nor_after_no_to_all() {
    let home = Home::new();
    let (control, asked) = home.answering(Answer::NoToAll);
    for path in [home.path("outside/none"), home.write(".ssh/id", ""), home.write("app/.env", "")] {
        denial(block_on(control.check(&Request::read(&path))));
        denial(block_on(control.request(&Scope::read(&path), Remember::Saved)));
    }
    assert!(asked.lock().is_empty());
    for path in [home.path("outside/file"), home.write("other/file", "")] {
        denial(block_on(control.check(&Request::read(path))));
    }
    denial(block_on(control.admit(&"x".parse().unwrap())));
    assert_eq!(asked.lock().len(), 1);
}

#[test]
fn a_yes_to_a_new_file_covers_the_folders_that_it_needs() {
    let home = Home::new();
    let (control, _) = home.answering(Answer::Once);
    let path = home.path("new/deep/file");
    block_on(control.check(&Request::write(&path))).unwrap();
    control.files().write(&path, "made").unwrap();
    assert_eq!(home.read("new/deep/file"), "made");
    assert_eq!(denial(control.files().write(home.path("beside"), "")), "outside");
}

#[test]
fn admission_is_asked_once_and_a_block_is_final() {
    let home = Home::new();
    let [good, bad]: [Package; 2] = ["good@1.0.0", "bad@1.0.0"].map(|it| it.parse().unwrap());
    assert_eq!(denial(block_on(home.control().admit(&good))), "not-admitted");
    block_on(home.answering(Answer::Always).0.admit(&good)).unwrap();
    assert_eq!(denial(block_on(home.answering(Answer::Never).0.admit(&bad))), "blocked");

    let (control, asked) = home.answering(Answer::Once);
    block_on(control.admit(&good)).unwrap();
    assert_eq!(denial(block_on(control.admit(&"bad@latest".parse().unwrap()))), "blocked");
    assert!(asked.lock().is_empty());
    for newer in ["good@2.0.0", "good@2.1.0"] {
        block_on(control.admit(&newer.parse().unwrap())).unwrap();
    }
    assert_eq!(asked.lock().len(), 1);
}

#[test]
fn an_admitted_folder_is_readable_and_its_manifest_is_one_question() {
    let home = Home::new();
    let wants = |path| format!(r#"{{"path": "{path}", "reason": "why"}}"#);
    let access = ["~/outside", "~/other", "~/.ssh", "."].map(wants).join(",");
    let manifest =
        format!(r#"{{"name":"g","version":"1.0.0","fusejail":{{"access":[{access}]}}}}"#);
    home.write("lib/node_modules/g/package.json", &manifest);
    let template = Request::read(home.write("lib/node_modules/g/templates/.env", ""));
    let other = Request::read(home.write("other/file", ""));
    home.write(".ssh/id", "");

    let refusing = home.answering(Answer::No).0;
    denial(block_on(refusing.admit_folder(home.path("lib/node_modules/g"))));
    denial(refusing.assert(&template));

    let (control, asked) = home.answering(Answer::Once);
    block_on(control.admit(&"g".parse().unwrap())).unwrap();
    let package = block_on(control.admit_folder(home.path("lib/node_modules/g"))).unwrap();
    assert_eq!(package.label(), "g@1");
    assert!(control.assert(&template).is_ok() && control.assert(&other).is_ok());
    assert_eq!(denial(control.assert(&Request::write(template.path))), "read-only");
    let scopes = ["outside", "other"].map(|name| (Scope::read(home.path(name)), "why".into()));
    let subjects: Vec<_> = asked.lock().iter().map(|question| question.subject.clone()).collect();
    assert_eq!(subjects, [Subject::Admission, Subject::Declared { scopes: scopes.into() }]);
}
