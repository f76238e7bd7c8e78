//! `a2ad card`.

use std::{io, process::ExitCode};

use a2a_host::{BoxError, types::v1::AgentCard};
use clap::Args;

use super::{
    Remote,
    screen::{BOLD, DIM, PLAIN, Screen, glimpse},
};

#[derive(Args)]
pub struct Card {
    /// Print the whole card as JSON, in the form of A2A 1.0
    #[arg(long)]
    json: bool,
    /// Ask for the extended card, which needs credentials
    #[arg(long)]
    extended: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Card {
    pub async fn run(self) -> Result<ExitCode, BoxError> {
        let (client, mut screen) = (self.remote.connect().await?, Screen::new());
        let card = if self.extended { client.extended_card().await? } else { client.card().clone() };
        if self.json {
            screen.json(&card)?
        } else {
            describe(&mut screen, &card)?
        }
        screen.finish()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(screen: &mut Screen, card: &AgentCard) -> io::Result<()> {
    screen.result(BOLD, &glimpse(&card.name, 200))?;
    screen.result(PLAIN, &format!(" {}\n{}\n\n", glimpse(&card.version, 50), glimpse(&card.description, 2000)))?;
    let mut section = |label: &str, lines: Vec<String>| {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        labels.zip(lines.iter().filter(|line| !line.is_empty())).try_for_each(|(label, line)| {
            screen.result(DIM, &format!("{label:12}"))?;
            screen.result(PLAIN, &(glimpse(line, 500) + "\n"))
        })
    };
    let can = &card.capabilities;
    let offers = [
        (can.streaming, "streaming"),
        (can.push_notifications, "push notifications"),
        (can.extended_agent_card, "an extended card"),
    ];
    let offers: Vec<_> = offers.into_iter().filter(|(has, _)| *has == Some(true)).map(|(_, what)| what).collect();
    let interfaces = card.supported_interfaces.iter();
    section("Provider", card.provider.iter().map(|it| format!("{} {}", it.organization, it.url)).collect())?;
    section(
        "Interfaces",
        interfaces.map(|it| format!("{} {} {}", it.protocol_version, it.protocol_binding, it.url)).collect(),
    )?;
    section("Offers", vec![offers.join(", ")])?;
    section("Extensions", can.extensions.iter().map(|it| it.uri.to_string()).collect())?;
    section("Security", card.security_schemes.keys().map(ToString::to_string).collect())?;
    section("Takes", vec![card.default_input_modes.join(", ")])?;
    section("Gives", vec![card.default_output_modes.join(", ")])?;
    section("Skills", card.skills.iter().map(|it| format!("{}: {}", it.name, it.description)).collect())?;
    section("Examples", card.skills.iter().flat_map(|it| &it.examples).map(ToString::to_string).collect())
}
