mod acceptance;
mod blobs;
mod conversations;
mod managing;
mod recovering;
mod sign_in;
mod turns;
mod uploads;
