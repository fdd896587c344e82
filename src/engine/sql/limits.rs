//! The size of a statement. Planning recurses over it, so past these limits the stack would overflow.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Statement, Value, VisitorMut};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::syntax::call;
use super::walk::{any_expr, walk_mut};
use crate::display::grouped;
use crate::engine::SqlError;
use crate::engine::workarounds::chains;

/// Of the `AND`s and `OR`s that follow each other, counted with those of the brackets around them.
const LONGEST_CONDITION: usize = 60_000;
/// The same, of other operators.
const LONGEST_CHAIN: usize = 60_000;
/// The same, of joins and unions.
const MOST_TABLES: usize = 30_000;
/// Of brackets, subqueries and other things inside each other.
pub(super) const DEEPEST_NESTING: usize = 200;
/// Of a column that the query uses by its name, with the names in it replaced by what they stand for.
const MOST_EXPANDED_TERMS: usize = 10_000;

/// How long the chains are that lead to a token.
#[derive(Clone, Copy, Default)]
struct Chains {
    tables: usize,
    conditions: usize,
    operators: usize,
}

/// Refuses a chain that is too long, before the parser makes as deep a tree of it.
pub(super) fn check_chains(tokens: &[TokenWithSpan]) -> Result<(), SqlError> {
    use Keyword::*;
    let mut at_open_brackets: Vec<Chains> = Vec::new();
    let mut chains = Chains::default();
    for token in tokens {
        let around = at_open_brackets.last().copied().unwrap_or_default();
        match &token.token {
            Token::LParen | Token::LBracket | Token::LBrace => at_open_brackets.push(chains),
            Token::RParen | Token::RBrace => chains = at_open_brackets.pop().unwrap_or_default(),
            Token::RBracket => {
                chains = at_open_brackets.pop().unwrap_or_default();
                // `a[1][2]` has no other sign of its length.
                chains.operators += 1;
            }
            Token::Comma => chains = Chains { tables: chains.tables, ..around },
            Token::Word(word) => match word.keyword {
                UNION | EXCEPT | INTERSECT | MINUS | JOIN => chains = Chains { tables: chains.tables + 1, ..around },
                WHEN => chains = Chains { tables: chains.tables, ..around },
                AND | OR => {
                    chains = Chains { conditions: chains.conditions + 1, operators: around.operators, ..chains }
                }
                XOR | IS | AT | NOTNULL | LIKE | ILIKE | IN | COLLATE => chains.operators += 1,
                _ => {}
            },
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) | Token::Period => {}
            _ => chains.operators += 1,
        }
        if chains.conditions > LONGEST_CONDITION {
            return Err(too_long(LONGEST_CONDITION, "ANDs and ORs"));
        }
        if chains.operators > LONGEST_CHAIN {
            return Err(too_long(LONGEST_CHAIN, "operators"));
        }
        if chains.tables > MOST_TABLES {
            return Err(too_long(MOST_TABLES, "joins and unions"));
        }
    }
    Ok(())
}

fn too_long(limit: usize, links: &str) -> SqlError {
    SqlError::new(format!("the statement has a chain of more than {} {links}", grouped(limit as u64)))
        .with_help("put the values in an IN list, or in a table to join")
}

pub(super) fn terms(expr: &Expr) -> usize {
    let mut terms = 0;
    any_expr(expr, |_| {
        terms += 1;
        false
    });
    terms
}

/// Each of `x + x AS y, y + y AS z, ...` is twice the size of the last.
pub(super) fn check_expansion(terms: usize) -> Result<(), SqlError> {
    if terms > MOST_EXPANDED_TERMS {
        let error = SqlError::new("the columns that are made of each other grow too large");
        return Err(error.with_help("compute the earlier ones in a subquery"));
    }
    Ok(())
}

/// Makes `((a OR b) OR c) OR d` into `(a OR b) OR (c OR d)`. DataFusion takes time by the square of a tree's depth.
pub(super) fn balance(statement: &mut Statement) {
    walk_mut(statement, &mut Balancer);
}

struct Balancer;

/// Shorter chains stay as they are written.
const SHORTEST_BALANCED: usize = 32;

impl VisitorMut for Balancer {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        let Expr::BinaryOp { op: chained @ (BinaryOperator::And | BinaryOperator::Or), .. } = expr else {
            return ControlFlow::Continue(());
        };
        let chained = chained.clone();
        let mut links = std::iter::successors(Some(&*expr), |link| match link {
            Expr::BinaryOp { left, op, .. } if *op == chained => Some(left),
            _ => None,
        });
        if links.nth(SHORTEST_BALANCED).is_none() {
            return ControlFlow::Continue(());
        }
        let mut terms = Vec::new();
        let mut rest = std::mem::replace(expr, Expr::value(Value::Null));
        loop {
            match rest {
                Expr::BinaryOp { left, op, right } if op == chained => {
                    terms.push(*right);
                    rest = *left;
                }
                first => break terms.push(first),
            }
        }
        terms.reverse();
        *expr = tree(terms, &chained);
        ControlFlow::Continue(())
    }
}

/// Makes one call of a long chain of `+`, `-`, `*` and `||`, whose terms cannot be grouped in another way.
pub(super) fn flatten(statement: &mut Statement) {
    walk_mut(statement, &mut Flattener);
}

struct Flattener;

const SHORTEST_FLATTENED: usize = 100;

impl VisitorMut for Flattener {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        let mut signs = Vec::new();
        let mut link = &*expr;
        while let Some((left, sign)) = link_of(link) {
            signs.push(sign);
            link = left;
        }
        if signs.len() < SHORTEST_FLATTENED {
            return ControlFlow::Continue(());
        }
        let mut terms = Vec::new();
        let mut rest = std::mem::replace(expr, Expr::value(Value::Null));
        for _ in &signs {
            let Expr::BinaryOp { left, right, .. } = rest else { unreachable!("each sign is of a link") };
            terms.push(*right);
            rest = *left;
        }
        terms.extend([rest, Expr::value(Value::SingleQuotedString(signs.into_iter().rev().collect()))]);
        terms.reverse();
        *expr = call(chains::NAME, terms);
        ControlFlow::Continue(())
    }
}

/// What stands left of the last operator, and its sign. Text that is added, as in `ts + '1h'`, ends a chain.
fn link_of(expr: &Expr) -> Option<(&Expr, char)> {
    let Expr::BinaryOp { left, op, right } = expr else { return None };
    let is_text = matches!(&**right, Expr::Value(value) if matches!(value.value, Value::SingleQuotedString(_)));
    match op {
        BinaryOperator::StringConcat => Some((left, '|')),
        BinaryOperator::Plus if !is_text => Some((left, '+')),
        BinaryOperator::Minus if !is_text => Some((left, '-')),
        BinaryOperator::Multiply if !is_text => Some((left, '*')),
        _ => None,
    }
}

pub(super) fn tree(mut terms: Vec<Expr>, op: &BinaryOperator) -> Expr {
    if terms.len() == 1 {
        return terms.remove(0);
    }
    let later = terms.split_off(terms.len() / 2);
    Expr::BinaryOp { left: Box::new(tree(terms, op)), op: op.clone(), right: Box::new(tree(later, op)) }
}
