//! `--secrets selective`, and the summary's lines about masks.

use crate::harness::{SECRET, World};

const SELECTIVE: &[&str] = &["--secrets", "selective"];

fn dotenv() -> String {
    format!(
        "# {SECRET}\nPORT=3000\nDB_PASSWORD=\"{SECRET}\"\nVITE_API_URL=https://api.acme.io/v1\n"
    )
}

fn world() -> World {
    let world = World::new();
    world.write(".env", dotenv());
    world
}

#[test]
fn the_hint_leads_to_a_dotenv_file_with_only_its_harmless_values() {
    let world = world();
    world.write("server.key", SECRET);
    world.sh(&[], "cat .env").exits(1).says("allow with --secrets selective");
    let run = world
        .sh(SELECTIVE, ". ./.env; echo $PORT $VITE_API_URL \"$DB_PASSWORD\"; cat .env server.key");
    let run = run.exits(1).leaks_nothing().prints("3000 https://api.acme.io/v1 ****");
    run.says_in_one_line(&["masked", ".env", "DB_PASSWORD"]).was_denied("server.key");
}

#[test]
fn edits_in_place_and_by_rename_keep_the_real_values() {
    let changed = dotenv().replace("3000", "4000");
    for (edit, expected, key) in [
        ("echo NEW=1 >> .env", dotenv() + "NEW=1\n", "NEW"),
        (
            "for n in 1 2 3 4 4; do sed -i s/=.000/=${n}000/ .env; cat .env; done",
            changed.clone(),
            "PORT",
        ),
        ("sed s/3000/4000/ .env > /tmp/a; cat /tmp/a > .env", changed.clone(), "PORT"),
        ("sed s/3000/4000/ .env > /tmp/a; cp /tmp/a .env", changed.clone(), "PORT"),
        ("sed s/3000/4000/ .env > /tmp/a; dd if=/tmp/a of=.env bs=1", changed.clone(), "PORT"),
        ("sed s/3000/4000/ .env > /tmp/a; mv /tmp/a .env", changed.clone(), "PORT"),
        (
            "sed -i /DB_PASSWORD/s/=.*/=new/ .env",
            dotenv().replace(&format!("\"{SECRET}\""), "new")
                + &format!("# DB_PASSWORD=\"{SECRET}\"\n"),
            "DB_PASSWORD",
        ),
    ] {
        let world = world();
        let run =
            world.sh(SELECTIVE, &format!("set -e; {edit}; cat .env")).succeeds().leaks_nothing();
        run.says_in_one_line(&["review", ".env", key]).never_shows("a mask");
        assert_eq!(world.read(".env"), expected, "{edit}");
    }
}

#[test]
fn a_key_that_the_user_pastes_into_the_commands_own_file_is_masked() {
    let world = World::new();
    let script = "echo API_KEY= >.env; cat .env; until test -e done; do sleep 0.05; done
        sleep 0.2; . ./.env; echo \"https://acme.io/$API_KEY/x\" | tee url";
    let mut run = world.sh(SELECTIVE, script).spawn();
    run.expect("API_KEY=\n");
    world.host(&format!("echo API_KEY={SECRET} >>.env; touch done")).succeeds();
    run.wait().exited(0).leaks_nothing().prints("/****").says("was written to url");
}

#[test]
fn a_file_can_be_shortened_in_place_and_a_refusal_names_its_cause() {
    let world = world();
    let code = "f = open('.env', 'r+'); s = f.read(); f.seek(0)
f.write(s.replace('3000', '1')); f.flush(); f.truncate(); f.close()";
    world.run(SELECTIVE, &["python3", "-c", code]).succeeds();
    assert_eq!(world.read(".env"), dotenv().replace("3000", "1"));
    world.host("mv .env real; ln -s real .env; echo 'set -a' >.env.local").succeeds();
    let run = world.sh(SELECTIVE, "sed -i s/=1/=2/ .env; cat .env.local").fails();
    run.says("it is a link").says("start with an assignment");
}

#[test]
fn a_staged_edit_is_applied_with_the_real_values() {
    let world = world();
    let flags = ["--secrets", "selective", "--stage"];
    let run = world.sh(&flags, "echo A=1 >> .env; sed -i s/3000/4000/ .env; cat .env").succeeds();
    run.says_in_one_line(&["review", ".env", "A, PORT"]).leaks_nothing();
    assert_eq!(world.read(".env"), dotenv());
    world.fusejail(&["apply"]).succeeds();
    assert_eq!(world.read(".env"), dotenv().replace("3000", "4000") + "A=1\n");
}

#[test]
fn an_edit_can_be_undone_and_its_diff_shows_no_secret() {
    for edit in ["echo A=1 > .env", "sed -i s/PASSWORD=.*/PASSWORD=/ .env"] {
        let world = world();
        world.sh(SELECTIVE, edit).succeeds().says("what was masked is kept in a comment");
        assert_eq!(world.read(".env").matches(SECRET).count(), 2, "{edit}");
        world.fusejail(&["diff", "--last"]).succeeds().prints(".env").leaks_nothing();
        world.fusejail(&["undo", "--last"]).succeeds();
        assert_eq!(world.read(".env"), dotenv(), "{edit}");
    }
}

#[test]
fn an_edit_that_would_bare_a_value_is_refused() {
    let world = world();
    for edit in [
        "echo 'VITE_X=${DB_PASSWORD}' >> .env",
        "sed -i '1i VITE_X=\"' .env",
        "sed -i s/DB_PASSWORD/VITE_X/ .env",
        "sed s/DB_PASSWORD/VITE_X/ .env > /tmp/a; cat /tmp/a > .env",
        "{ echo A=1; echo 'VITE_X=$DB_PASSWORD'; echo B=1; } > .env",
        "printf 'VITE_X=\"' | dd of=.env",
    ] {
        let run = world.sh(SELECTIVE, &format!("{edit} || echo held; cat .env")).succeeds();
        run.prints("held\n").prints("PORT=3000").leaks_nothing().says("make it yourself");
        assert_eq!(world.read(".env"), dotenv(), "{edit}");
    }
    let script = "rm .env || mv .env a || ln .env b || ln -sf c .env || echo held";
    world.sh(SELECTIVE, script).succeeds().prints_exactly("held\n");
    assert_eq!(world.read(".env"), dotenv());
}

#[test]
fn a_new_dotenv_file_that_refers_to_a_masked_value_is_pointed_out() {
    let world = world();
    world.sh(SELECTIVE, "echo 'VITE_X=${PORT}' > .env.test").succeeds().never_shows("review");
    let run = world.sh(SELECTIVE, "echo 'VITE_X=${DB_PASSWORD}' > .env.local").succeeds();
    run.says_in_one_line(&["review", ".env.local", "refers to DB_PASSWORD"]).leaks_nothing();
}

#[test]
fn a_mask_in_the_project_or_in_a_commit_leads_the_summary() {
    let world = world();
    world.host("git init -q").succeeds();
    let script = "cat .env > /tmp/copy; echo '/*************** a ***************/' > a.js";
    world.sh(SELECTIVE, script).succeeds().never_shows("a mask");
    let run = world
        .sh(SELECTIVE, "cat .env > copy; mkdir /tmp/d; cp .env /tmp/d/e; mv /tmp/d .")
        .succeeds();
    assert!(
        run.stderr.starts_with("fusejail: a mask (****) from .env was written to copy, d/e"),
        "{run}"
    );
    let run = world.sh(SELECTIVE, "git add .env && git commit -qm first").succeeds();
    let hint = run
        .says("was committed")
        .stderr
        .lines()
        .next()
        .unwrap()
        .rsplit(": ")
        .next()
        .unwrap()
        .to_owned();
    world.host(&hint).succeeds().prints("+DB_PASSWORD=\"****");
}

#[test]
fn a_vite_build_is_warned_of_under_redact_and_right_under_selective() {
    let world = world().using(&["node", "vite"]);
    world.write("index.html", "<script type=\"module\" src=\"/main.js\"></script>");
    world.write("main.js", "fetch(import.meta.env.VITE_API_URL)");
    let run = world.run(&["--secrets", "redact"], &["vite", "build"]).succeeds();
    run.says_in_one_line(&["a mask", "dist/assets/", "--secrets selective"]);
    world.run(SELECTIVE, &["vite", "build"]).succeeds().never_shows("a mask");
    let confined = world.snapshot("dist");
    world.host("vite build; cat dist/assets/*").succeeds().prints("https://api.acme.io/v1");
    confined.assert_same_as(&world.snapshot("dist"));
}
