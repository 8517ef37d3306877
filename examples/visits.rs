use mapline::{Buffer, Facts, Format, Needs, Order, Program, Result, Steps, Table};

/// Prints each user's pages in the order of time, from a table with the columns user, time and page
#[derive(clap::Args)]
struct Visits {
    #[command(flatten)]
    format: Format,
}

fn columns() -> [String; 3] {
    ["user", "time", "page"].map(String::from)
}

impl Program for Visits {
    fn needs(&self) -> Result<Needs> {
        self.format.needs(&[&columns()])
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        let table = Table::new(&self.format, &[&columns()], facts.starts(0))?;
        let at = table.columns(&columns())?;
        let (mut value, mut scratch) = (Buffer::default(), Buffer::default());
        let visits = table.map::<[u8]>(move |row, out| {
            match row.number(at[1], &mut scratch)? {
                Some(time) => Order::Ascending.number(time, value.clear()),
                None => Order::Ascending.null(value.clear()),
            }
            out.emit(row.cell(at[0])?, value.push(row.cell(at[2])?).text());
            Ok(())
        });
        Ok(visits.reduce(|user, visits, out| {
            out.push(user);
            visits.each(|visit| {
                out.push("\t").push(Order::Ascending.past_number(visit));
                out.pass_on()
            })?;
            out.end_row()
        }))
    }
}

fn main() -> std::process::ExitCode {
    mapline::main::<Visits>("visits")
}
